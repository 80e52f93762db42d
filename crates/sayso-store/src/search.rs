//! Searches the past requests and the audit, newest first, in a time that does not grow with the store.
//!
//! A search walks the index that narrows it most, and checks its other conditions row by row. It examines at most
//! [`WINDOW`] rows of that index, and then returns what it has, with a cursor from which to go on.

mod audit;
mod requests;

pub use self::audit::AuditSearch;
pub use self::requests::{ListedRequest, RequestFilter};
use crate::column::{Column, Value};

/// The most rows of one index that one search examines.
const WINDOW: u32 = 5_000;

/// One page of a search, newest first.
#[derive(Clone, Debug)]
pub struct Batch<T> {
    pub items: Vec<T>,
    /// The cursor of the next page, if there may be one. A page that has one may still be short, or empty.
    pub next: Option<i64>,
}

/// A row's place in the order of a search: its time, if that counts, and its id.
type Position = (i64, i64);

/// What walking one index found.
struct Walk<T> {
    rows: Vec<T>,
    /// The last row that was examined, if the window ended before the index did.
    stopped_at: Option<Position>,
}

/// The conditions of a statement, with their arguments.
#[derive(Default)]
struct Conditions {
    sql: Vec<String>,
    args: Vec<Value>,
}

impl Conditions {
    /// Adds a condition, in which each `?` stands for `value`.
    fn and(mut self, condition: &str, value: &impl Column) -> Self {
        self.args.push(value.encode());
        self.sql.push(condition.replace('?', &format!("${}", self.args.len())));
        self
    }

    /// Adds a condition if there is a value for it.
    fn and_some(self, condition: &str, value: Option<&impl Column>) -> Self {
        value.into_iter().fold(self, |conditions, value| conditions.and(condition, value))
    }

    fn sql(&self) -> String {
        self.sql.join(" AND ")
    }
}

/// Makes one page from walks that each read one row more than `size`.
fn merge<T>(walks: Vec<Walk<T>>, size: u32, position: fn(&T) -> Position) -> Batch<T> {
    // Below the point where any walk stopped, its rows may be missing.
    let stopped_at = walks.iter().filter_map(|walk| walk.stopped_at).max();
    let mut items: Vec<_> = walks.into_iter().flat_map(|walk| walk.rows).collect();
    items.retain(|row| Some(position(row)) >= stopped_at);
    items.sort_by_key(|row| std::cmp::Reverse(position(row)));
    items.dedup_by_key(|row| position(row));
    let is_full = items.len() > size as usize;
    items.truncate(size as usize);
    let last = if is_full { items.last().map(position) } else { stopped_at };
    Batch { items, next: last.map(|(_, id)| id) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_skips_no_row_that_a_walk_has_yet_to_examine() {
        let walk = |rows: &[i64], stop: Option<i64>| Walk { rows: rows.to_vec(), stopped_at: stop.map(|id| (0, id)) };
        for (walks, items, next) in [
            (vec![walk(&[9, 5], None), walk(&[9, 7], None)], vec![9, 7, 5], None),
            (vec![walk(&[9, 5], None), walk(&[8, 7], None)], vec![9, 8, 7], Some(7)),
            (vec![walk(&[9, 5], None), walk(&[8], Some(6))], vec![9, 8], Some(6)),
            (vec![walk(&[], Some(4))], vec![], Some(4)),
        ] {
            let batch = merge(walks, 3, |id| (0, *id));
            assert_eq!((batch.items, batch.next), (items, next));
        }
    }
}
