//! The one splitter: it cuts at a line end if it can, then after a space, then between characters.

use std::iter;

use super::document::{Kind, Line};
use super::{Dialect, render, units};

/// Splits lines into pages of at most `limit` units each. No page is blank, since platforms refuse those.
pub(super) fn pages(dialect: &impl Dialect, mut rest: Vec<Line>, limit: usize) -> impl Iterator<Item = String> {
    let has_words = |page: &[Line]| !page.iter().all(Line::is_blank);
    iter::from_fn(move || {
        loop {
            trim(&mut rest);
            let whole = has_words(&rest).then(|| render(dialect, &rest))?;
            let width = units(&whole);
            if width <= limit {
                rest.clear();
                return Some(whole);
            }
            let likely_length = rest.iter().map(|line| line.length() + 1).sum::<usize>() * limit / width;
            let mut page = take_page(&mut rest, likely_length, |lines| units(&render(dialect, lines)) <= limit);
            trim(&mut page);
            if has_words(&page) {
                return Some(render(dialect, &page));
            }
        }
    })
}

/// Renders as many characters as fit, wherever that ends.
pub(super) fn beginning(dialect: &impl Dialect, lines: &[Line], limit: usize) -> String {
    let draw = |mut count: usize| {
        let kept = lines.iter().map_while(|line| {
            let kept = (count > 0).then(|| line.slice(0, count))?;
            count = count.saturating_sub(kept.length() + 1);
            Some(kept)
        });
        render(dialect, &kept.collect::<Vec<_>>())
    };
    draw(most(limit, limit, |count| units(&draw(count)) <= limit))
}

/// Drops blank lines from both ends, unless they are code.
fn trim(lines: &mut Vec<Line>) {
    let is_gap = |line: &Line| !matches!(line.kind, Kind::Code { .. }) && line.is_blank();
    lines.drain(..lines.iter().take_while(|line| is_gap(line)).count());
    while lines.pop_if(|line| is_gap(line)).is_some() {}
}

/// Removes one page. Only rendering tells whether it fits, and starting from a likely length keeps such trials few.
fn take_page(rest: &mut Vec<Line>, likely_length: usize, fits: impl Fn(&[Line]) -> bool) -> Vec<Line> {
    let mut length = 0;
    let likely_lines = rest.iter().take_while(|line| {
        length += line.length() + 1;
        length <= likely_length
    });
    let whole_lines = most(rest.len(), likely_lines.count(), |count| rest.get(..count).is_some_and(&fits));
    match rest.first_mut() {
        Some(line) if whole_lines == 0 => {
            let head_fits = |count| fits(&[line.slice(0, count)]);
            let fitting = most(line.length(), likely_length, head_fits).max(1);
            let after_space = line.chars().take(fitting).zip(1..).filter(|(c, _)| *c == ' ').last();
            // An early space would leave the page nearly empty, and a shorter text can need longer markup.
            let cut = after_space.map(|(_, end)| end).filter(|&end| end > fitting / 2 && head_fits(end));
            let cut = cut.unwrap_or(fitting);
            let head = line.slice(0, cut);
            *line = line.slice(cut, usize::MAX);
            vec![head]
        }
        _ => rest.drain(..whole_lines).collect(),
    }
}

/// Returns the largest count up to `all` that fits, or 0, by exponential search from `guess`.
fn most(all: usize, guess: usize, fits: impl Fn(usize) -> bool) -> usize {
    let (mut good, mut bad) = (0, all + 1);
    let (mut next, mut stride) = (guess.min(all).max(1), 1);
    while bad - good > 1 {
        let count = if good < next && next < bad { next } else { good.midpoint(bad) };
        if fits(count) {
            (good, next) = (count, count + stride);
        } else {
            (bad, next) = (count, count.saturating_sub(stride));
        }
        stride = (stride * 2).min(all);
    }
    good
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_that_fits_is_found_from_any_guess() {
        for all in 0..20 {
            for (answer, guess) in (0..=all).flat_map(|answer| (0..25).map(move |guess| (answer, guess))) {
                assert_eq!(most(all, guess, |count| count <= answer), answer, "of {all}, from {guess}");
            }
        }
    }
}
