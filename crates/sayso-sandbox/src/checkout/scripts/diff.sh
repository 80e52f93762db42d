# Prints the changes since the checkout left $branch, committed or not. A patch also has other branches and stashes.
scan
if ! fits; then echo "the changed files are too large" >&2; exit 1; fi
tree=$(snapshot)
# A patch stands in for the checkout, which is then deleted, so it must not leave work out.
if [ "$options" = --binary ] && { has_work_in_submodules || has_new_repository "$tree"; }; then
    echo "some of the work is in a submodule or a nested repository" >&2
    exit 1
fi
# With an empty work tree and no index, the checkout's .gitattributes can't pass text off as binary.
export GIT_DIR="$PWD/.git" GIT_WORK_TREE=. GIT_INDEX_FILE=absent
cd "$(mktemp -d)"

changes() {
    git diff-tree -r --patch --find-renames --no-commit-id $options "$@"
}

fork_of() {
    git merge-base "$1" "$upstream" || git rev-parse refs/sayso/base
}

# A patch is for work that could be lost. A commit reaches the mirror only once it has been published.
is_published() {
    GIT_OBJECT_DIRECTORY=/run/sayso/objects git cat-file -e "$1" 2> /dev/null
}

# Prints its input as a numbered comment, since other work may conflict with the changes that `git apply` restores.
aside() {
    printf '\n# %s is unpublished too. To apply it: sed -n "s/^#%s //p" THIS_FILE | git apply\n' "$1" "$number"
    sed "s/^/#$number /"
}

if is_at_base && is_clean "$tree"; then :
elif [ "$options" = --binary ] && head=$(git rev-parse -q --verify HEAD) &&
    [ "$tree" = "$(git rev-parse "$head^{tree}")" ] && is_published "$head"; then :
else changes "$(fork_of HEAD)" "$tree"
fi
[ "$options" = --binary ] || exit 0

number=0
for name in $(git for-each-ref --format='%(refname)' refs/heads); do
    tip=$(git rev-parse "$name")
    if is_published "$tip" || git merge-base --is-ancestor "$tip" HEAD 2> /dev/null; then continue; fi
    number=$((number + 1))
    changes "$(fork_of "$tip")" "$tip" | aside "The branch ${name#refs/heads/}"
done
for stash in $(if git show-ref --quiet --verify refs/stash; then git reflog show --format=%H refs/stash --; fi); do
    number=$((number + 1))
    {
        changes "$stash^1" "$stash"
        # The third parent holds the files that were untracked.
        if untracked=$(git rev-parse -q --verify "$stash^3"); then changes --root "$untracked"; fi
    } | aside "A stash"
done
