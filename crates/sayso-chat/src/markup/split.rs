//! The one splitter: it cuts at a line end if it can, then after a space, then between characters.

use std::{iter, slice};

use super::document::{Kind, Line};
use super::{Dialect, render, units};

/// Markup of at most `limit` units each. No page is blank, since platforms refuse those.
pub(super) fn pages(dialect: &impl Dialect, mut rest: Vec<Line>, limit: usize) -> impl Iterator<Item = String> {
    iter::from_fn(move || {
        loop {
            rest.drain(..rest.iter().take_while(|line| is_gap(line)).count());
            if rest.is_empty() {
                return None;
            }
            let mut page = take_page(dialect, &mut rest, limit);
            while page.pop_if(|line| is_gap(line)).is_some() {}
            if !page.iter().all(Line::is_blank) {
                return Some(render(dialect, &page));
            }
        }
    })
}

/// As many characters as fit, wherever that ends.
pub(super) fn beginning(dialect: &impl Dialect, lines: &[Line], limit: usize) -> String {
    let draw = |mut count: usize| {
        let kept = lines.iter().map_while(|line| {
            let kept = (count > 0).then(|| line.slice(0, count))?;
            count = count.saturating_sub(kept.chars().count() + 1);
            Some(kept)
        });
        render(dialect, &kept.collect::<Vec<_>>())
    };
    draw(most(limit, |count| units(&draw(count)) <= limit))
}

fn is_gap(line: &Line) -> bool {
    !matches!(line.kind, Kind::Code { .. }) && line.is_blank()
}

fn take_page(dialect: &impl Dialect, rest: &mut Vec<Line>, limit: usize) -> Vec<Line> {
    let fits = |lines: &[Line]| units(&render(dialect, lines)) <= limit;
    if fits(rest) {
        return std::mem::take(rest);
    }
    let whole_lines = most(rest.len(), |count| rest.get(..count).is_some_and(fits));
    match rest.first_mut() {
        Some(line) if whole_lines == 0 => {
            let fitting = most(line.chars().count(), |count| fits(slice::from_ref(&line.slice(0, count)))).max(1);
            let after_space = line.chars().take(fitting).zip(1..).filter(|(c, _)| *c == ' ').last();
            // An early space would leave the page nearly empty.
            let cut = after_space.map(|(_, end)| end).filter(|end| *end > fitting / 2).unwrap_or(fitting);
            let head = line.slice(0, cut);
            *line = line.slice(cut, usize::MAX);
            vec![head]
        }
        _ => rest.drain(..whole_lines).collect(),
    }
}

/// The largest count up to `all` that fits, or 0. It never tries more than twice that, so a page costs the same
/// however much follows it.
fn most(all: usize, fits: impl Fn(usize) -> bool) -> usize {
    let (mut good, mut bad) = (0, 1);
    while bad <= all && fits(bad) {
        (good, bad) = (bad, (bad * 2).min(all + 1));
    }
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        *if fits(middle) { &mut good } else { &mut bad } = middle;
    }
    good
}
