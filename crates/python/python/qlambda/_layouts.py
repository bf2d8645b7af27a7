"""The array layouts of pymdptoolbox and QuantEcon, converted to sparse rows."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from ._labels import Axis, align_labels, is_pandas
from ._sparse import (
    Floats,
    Indices,
    Matrix,
    SparseRows,
    compute_offsets,
    convert_to_dense,
    convert_to_indices,
    get_shape,
    is_matrix_list,
    is_sparse,
)

Layout = Literal["action-first", "state-first"]


def convert_pairs(transitions: Any, rewards: Any, s_indices: Any, a_indices: Any) -> SparseRows:
    """Converts QuantEcon's state-action pairs."""
    rows, states = Axis("rows"), Axis("states")
    matrix = Matrix.convert(align_labels(transitions, rows, states))
    amounts = {
        name: convert_to_dense(align_labels(array, rows, Axis("rewards")))
        for name, array in _name_rewards(rewards).items()
    }
    row_states = convert_to_indices("`s_indices`", align_labels(s_indices, rows, states))
    row_actions = convert_to_indices("`a_indices`", align_labels(a_indices, rows, states))
    if any(get_shape(array) != matrix.shape[:1] for array in [row_states, row_actions, *amounts.values()]):
        raise ValueError(f"rewards, `s_indices` and `a_indices` must each have {matrix.shape[0]} entries")
    if row_states.max(initial=0) >= matrix.width:
        raise ValueError(f"`s_indices` must be below the number of states, {matrix.width}")
    if not (pair_counts := np.bincount(row_states, minlength=matrix.width)).all():
        raise ValueError(f"state {pair_counts.argmin()} has no action in `s_indices`")
    return _assemble_rows(matrix, amounts, row_states, row_actions, states, Axis("actions"))


def convert_arrays(transitions: Any, rewards: Any, layout: Layout | None) -> SparseRows:
    """Converts pymdptoolbox's (A, S, S), QuantEcon's (S, A, S), or either one stacked into a matrix."""
    if layout not in (None, "action-first", "state-first"):
        raise ValueError(f"`layout` is {layout!r}, but must be 'action-first' or 'state-first'")
    named_rewards = _name_rewards(rewards)
    converter = _Converter(transitions, layout or _infer_layout(transitions, list(named_rewards.values())))
    amounts = {name: converter.convert_rewards(array) for name, array in named_rewards.items()}
    return _assemble_rows(
        converter.matrix,
        amounts,
        converter.row_states,
        converter.row_actions,
        converter.states,
        converter.actions,
    )


class _Converter:
    """Stacks the transitions into one matrix, and orders rewards like its rows."""

    def __init__(self, transitions: Any, layout: Layout) -> None:
        self.states, self.actions = Axis("states"), Axis("actions")
        self.is_action_first = layout == "action-first"
        self.is_stacked = not is_matrix_list(transitions) and len(get_shape(transitions)) == 2
        blocks = [Matrix.convert(block) for block in self._split_blocks(transitions)]
        shapes = {block.shape for block in blocks}
        if len(shapes) != 1:
            raise ValueError(f"the matrices of transitions must have one shape, but have {sorted(shapes)}")
        self.matrix = blocks[0] if self.is_stacked else Matrix.stack(blocks)
        row_count, self.state_count = self.matrix.shape
        self.action_count = row_count // max(self.state_count, 1)
        if self.is_stacked and not 0 < row_count == self.state_count * self.action_count:
            raise ValueError(
                f"{row_count} rows for {self.state_count} states need `s_indices` and `a_indices`"
            )
        shape = (len(blocks), *blocks[0].shape)
        if not self.is_stacked and (
            0 in shape or shape[1 if self.is_action_first else 0] != self.state_count
        ):
            raise ValueError(f"transitions have shape {shape}, but `layout` needs (A, S, S) or (S, A, S)")
        if self.is_action_first:
            self.row_actions, self.row_states = np.divmod(np.arange(row_count), self.state_count)
        else:
            self.row_states, self.row_actions = np.divmod(np.arange(row_count), self.action_count)
        self.blocks = blocks

    def convert_rewards(self, rewards: Any) -> Floats:
        """Returns the expected reward of each row of the matrix."""
        table_shape = (self.state_count, self.action_count)
        shape = (0, 0, 0) if is_matrix_list(rewards) else get_shape(rewards)
        if shape == table_shape:
            table = convert_to_dense(align_labels(rewards, self.states, self.actions))
            return table[self.row_states, self.row_actions]
        if shape == table_shape[:1]:
            return convert_to_dense(align_labels(rewards, self.states, self.actions))[self.row_states]
        # A flat array for a list of matrices could be in either order.
        if shape == self.matrix.shape[:1] and (self.is_stacked or not self.is_action_first):
            return convert_to_dense(self._align_stacked(rewards))
        if len(shape) == 3 and self.is_stacked:
            return self.matrix.compute_expectations(
                np.concatenate([convert_to_dense(block) for block in self._split_blocks(rewards)])
            )
        if len(shape) == 3 or (shape == self.matrix.shape and self.is_stacked):
            reward_blocks = self._split_blocks(rewards)
            if len(reward_blocks) != len(self.blocks):
                raise ValueError(
                    f"there are {len(reward_blocks)} matrices of rewards, not {len(self.blocks)}"
                )
            return np.concatenate(
                [
                    block.compute_expectations(amounts)
                    for block, amounts in zip(self.blocks, reward_blocks, strict=True)
                ]
            )
        raise ValueError(f"rewards have shape {shape}, but (states, actions) is {table_shape}")

    def _split_blocks(self, array: Any) -> list[Any]:
        """Splits transitions, or rewards of their shape, into the matrices along the first dimension."""
        if is_matrix_list(array):
            return [
                align_labels(block, self.states if self.is_action_first else self.actions, self.states)
                for block in array
            ]
        if len(get_shape(array)) == 2:
            return [self._align_stacked(array)]
        if len(get_shape(array)) != 3:
            raise ValueError(
                f"transitions have shape {get_shape(array)}, but must be (A, S, S), (S, A, S) or (S * A, S)"
            )
        return list(convert_to_dense(array))

    def _align_stacked(self, array: Any) -> Any:
        if not is_pandas(array) or (array.ndim == 2 and array.shape[0] == array.shape[1]):
            return align_labels(array, self.states, self.states)
        if list(array.index) != list(range(len(array))):
            raise ValueError(
                "stacked rows have labels that cannot be interpreted; pass `s_indices` and `a_indices`"
            )
        return align_labels(array, Axis("rows"), self.states)


def _name_rewards(rewards: Any) -> dict[str, Any]:
    if isinstance(rewards, Mapping) and not is_sparse(rewards):
        return {str(name): array for name, array in rewards.items()}
    return {} if rewards is None else {"reward": rewards}


def _infer_layout(transitions: Any, rewards: list[Any]) -> Layout:
    """Infers the layout from the form of `transitions` alone, unless both layouts give the same model."""
    if is_matrix_list(transitions):
        return "action-first"
    shape = get_shape(transitions)
    if len(shape) != 3 or len(set(shape)) > 1:
        return "action-first" if len(shape) == 3 and shape[1] == shape[2] else "state-first"
    cubes = [
        transitions,
        *(array for array in rewards if is_matrix_list(array) or len(get_shape(array)) == 3),
    ]
    for cube in cubes:
        dense = (
            np.array([convert_to_dense(block) for block in cube])
            if is_matrix_list(cube)
            else convert_to_dense(cube)
        )
        if not np.array_equal(dense, dense.swapaxes(0, 1)):
            raise ValueError(
                f"with as many actions as states, transitions of shape {shape} can be read two ways; pass "
                "layout='action-first' for pymdptoolbox's (A, S, S) "
                "or layout='state-first' for QuantEcon's (S, A, S)"
            )
    return "state-first"


def _assemble_rows(
    matrix: Matrix,
    rewards: dict[str, Floats],
    row_states: Indices,
    row_actions: Indices,
    states: Axis,
    actions: Axis,
) -> SparseRows:
    order = np.argsort(row_states.astype(np.int64) << 32 | row_actions, kind="stable")
    return SparseRows(
        state_count=matrix.width,
        action_count=int(row_actions.max(initial=0)) + 1,
        first_choice=convert_to_indices(
            "states", compute_offsets(np.bincount(row_states, minlength=matrix.width))
        ),
        choice_actions=convert_to_indices("actions", row_actions[order]),
        choice_rows=convert_to_indices("rows", order),
        first_outcome=convert_to_indices("rows", matrix.offsets),
        successors=convert_to_indices("next states", matrix.columns),
        probabilities=matrix.entries,
        rewards=[(name, amounts[order]) for name, amounts in rewards.items()],
        states=states.labels,
        actions=actions.labels,
    )
