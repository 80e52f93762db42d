# Prints the checkout's own work: a list of refs, the line "pack", and a pack. Prints nothing if there is none, and
# only "unsaveable" if a pack could not hold it.
if ! fits || has_work_in_submodules; then echo unsaveable; exit; fi
tree=$(snapshot)
stashes=$(if git show-ref --quiet --verify refs/stash; then git reflog show --format=%H refs/stash --; fi)
commits=$(git rev-list --max-count=1 --branches --not refs/sayso/base --)
if is_at_base && is_clean "$tree" && [ -z "$stashes$commits" ]; then exit; fi
if has_new_repository "$tree"; then echo unsaveable; exit; fi

wrap() {
    GIT_AUTHOR_DATE='@1 +0000' GIT_COMMITTER_DATE='@1 +0000' git commit-tree --no-gpg-sign -p refs/sayso/base -m . "$1"
}
work=$(wrap "$tree")
clean=$(wrap refs/sayso/clean)
head=$(git rev-parse -q --verify HEAD || true)
echo "tree $tree"
git for-each-ref --format='ref %(objectname) %(refname)' refs/heads refs/sayso
if current=$(git symbolic-ref -q HEAD); then echo "branch $current"; else echo "detached $head"; fi
for stash in $stashes; do oldest_first="$stash ${oldest_first:-}"; done
for stash in ${oldest_first:-}; do echo "stash $stash"; done
echo pack
{
    printf '%s\n' "$work" "$clean" $head $stashes ^refs/sayso/base
    git for-each-ref --format='%(objectname)' refs/heads
    git for-each-ref --format='^%(objectname)' "$upstream"
} | git pack-objects --quiet --revs --thin --stdout
