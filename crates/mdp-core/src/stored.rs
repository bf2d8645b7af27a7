//! Validation of stored types on loading.

/// Completes a `#[serde(remote = "Self")]` derive, so that loading calls the type's `validate` method.
///
/// The method returns `Result<(), impl Display>`. It may take `&mut self`, to rebuild skipped fields.
///
/// ```
/// use mdp_core::setting::{UNIT, check};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// #[serde(remote = "Self")]
/// struct Probability(f64);
///
/// impl Probability {
///     fn validate(&self) -> Result<(), mdp_core::SettingError> {
///         check("probability", self.0, UNIT)
///     }
/// }
///
/// mdp_core::validate_on_load!(Probability);
/// assert!(postcard::from_bytes::<Probability>(&1.5_f64.to_le_bytes()).is_err());
/// ```
#[macro_export]
macro_rules! validate_on_load {
    ($name:ident $(<$($parameter:ident $(: $bound:path)?),+>)?) => {
        impl<$($($parameter: serde::Serialize),+)?> serde::Serialize for $name<$($($parameter),+)?> {
            fn serialize<W: serde::Serializer>(&self, serializer: W) -> ::core::result::Result<W::Ok, W::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de, $($($parameter: serde::Deserialize<'de> $(+ $bound)?),+)?> serde::Deserialize<'de>
            for $name<$($($parameter),+)?>
        {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> ::core::result::Result<Self, D::Error> {
                #[allow(unused_mut)]
                let mut value = Self::deserialize(deserializer)?;
                value.validate().map_err(serde::de::Error::custom)?;
                Ok(value)
            }
        }
    };
}
