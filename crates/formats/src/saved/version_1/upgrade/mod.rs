//! The changes from the stored types of version 1 to the current ones.

mod environments;
mod models;
mod neural;
mod python;
mod sessions;
mod tabular;

use super::node::{Node, Result, build_struct};

/// Edits `node`, of the schema's type `name`, into its current form. Its parts are already current.
pub fn upgrade_node(name: &str, node: &mut Node) -> Result {
    environments::upgrade_node(name, node)?;
    models::upgrade_node(name, node)?;
    neural::upgrade_node(name, node)?;
    python::upgrade_node(name, node)?;
    sessions::upgrade_node(name, node)?;
    tabular::upgrade_node(name, node)
}
