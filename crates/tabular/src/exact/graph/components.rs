//! Strongly connected components (Tarjan 1972), without recursion.

use mdp_core::{Cancellation, Cancelled};

const UNVISITED: u32 = 0;
const ASSIGNED: u32 = u32::MAX;
/// The number of states between two checks for cancellation.
const POLL_INTERVAL: u32 = 1 << 14;

/// A state on the path of the depth-first search.
struct Frame<'a> {
    state: u32,
    preorder_index: u32,
    lowlink: u32,
    /// The number of finished, unassigned states when this one was entered.
    stack_height: u32,
    successors: std::slice::Iter<'a, u32>,
}

/// Calls `visit` with the states of each component, in depth-first postorder, after every component
/// that it leads to. It covers the states of `roots` and ignores all other successors. It is
/// fastest if successors tend to come first.
#[inline]
pub fn visit_components<'a, E: From<Cancelled>>(
    state_count: usize,
    roots: impl Iterator<Item = usize> + Clone,
    get_successors: impl Fn(usize) -> &'a [u32],
    cancellation: &Cancellation,
    mut visit: impl FnMut(&[u32]) -> Result<(), E>,
) -> Result<(), E> {
    let mut lowlinks = vec![ASSIGNED; state_count];
    roots.clone().for_each(|root| lowlinks[root] = UNVISITED);
    let mut path: Vec<Frame<'a>> = Vec::new();
    let mut finished = Vec::new();
    let mut entered_count = 0;
    let mut enter = |state: usize, lowlinks: &mut [u32], stack_height: usize| {
        entered_count += 1;
        lowlinks[state] = entered_count;
        Frame {
            state: state as u32,
            preorder_index: entered_count,
            lowlink: entered_count,
            stack_height: stack_height as u32,
            successors: get_successors(state).iter(),
        }
    };
    for root in roots {
        if lowlinks[root] != UNVISITED {
            continue;
        }
        let mut frame = enter(root, &mut lowlinks, finished.len());
        loop {
            while let Some(&next) = frame.successors.next() {
                match lowlinks.get(next as usize) {
                    Some(&UNVISITED) => {
                        let child = enter(next as usize, &mut lowlinks, finished.len());
                        path.push(std::mem::replace(&mut frame, child));
                    }
                    Some(&lowlink) => frame.lowlink = frame.lowlink.min(lowlink),
                    None => {}
                }
            }
            if frame.preorder_index % POLL_INTERVAL == 0 {
                cancellation.check()?;
            }
            finished.push(frame.state);
            if frame.lowlink == frame.preorder_index {
                let members = &finished[frame.stack_height as usize..];
                members.iter().for_each(|&member| lowlinks[member as usize] = ASSIGNED);
                visit(members)?;
                finished.truncate(frame.stack_height as usize);
            }
            let Some(parent) = path.pop() else { break };
            frame = Frame { lowlink: parent.lowlink.min(frame.lowlink), ..parent };
        }
    }
    Ok(())
}
