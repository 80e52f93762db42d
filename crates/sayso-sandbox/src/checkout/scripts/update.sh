# Moves to $commit if the checkout has no work of its own, and then prints "moved".
is_at_base || exit 0
scan
fits || exit 0
if has_work_in_submodules; then exit 0; fi
tree=$(snapshot)
is_clean "$tree" || exit 0
# A branch with commits of its own must not be reset just because it is not checked out.
if git show-ref --quiet --verify "refs/heads/$own"; then
    git merge-base --is-ancestor "refs/heads/$own" refs/sayso/base || exit 0
fi
move
echo moved
