# Shared by every step. refs/sayso/base is the commit that the checkout started from, and refs/sayso/clean is the
# tree of its files at that time, with whatever setup changed.

upstream=refs/remotes/origin/$branch

# Prints the tree of all files that are not ignored, and leaves the real index alone.
snapshot() (
    GIT_INDEX_FILE=$(mktemp -u) && export GIT_INDEX_FILE
    trap 'rm -f "$GIT_INDEX_FILE"' EXIT
    if [ -f .git/index ]; then cp -p .git/index "$GIT_INDEX_FILE"; fi
    git add --all && git write-tree
)

is_at_base() {
    [ "$(git rev-parse -q --verify HEAD)" = "$(git rev-parse refs/sayso/base)" ]
}

is_clean() {
    [ "$1" = "$(git rev-parse refs/sayso/clean)" ]
}

mark_clean() {
    clean=$(snapshot)
    git update-ref refs/sayso/clean "$clean"
}

update_submodules() {
    if [ -n "$submodules" ]; then git submodule --quiet update --init --recursive --force; fi
}

# A snapshot records a submodule only as a pointer, so it would miss work that was done inside one.
has_work_in_submodules() {
    [ -f .gitmodules ] || return 1
    [ -n "$(git submodule --quiet foreach --recursive 'git status --porcelain; git rev-list -1 HEAD --branches --not --remotes --tags')" ]
}

# A new repository inside the checkout is recorded in a tree only as a pointer.
has_new_repository() {
    git diff-tree -r refs/sayso/clean "$1" | grep -q '^:000000 160000'
}

# Checks out $commit on the branch $own. The local copy of $branch follows, unless it has commits of its own.
move() {
    git checkout --quiet --force -B "$own" "$commit"
    update_submodules
    if ! git show-ref --quiet --verify "refs/heads/$branch" ||
        git merge-base --is-ancestor "refs/heads/$branch" refs/sayso/base; then
        git update-ref "refs/heads/$branch" "$commit"
    fi
    git update-ref "$upstream" "$commit"
    git update-ref refs/sayso/base "$commit"
    mark_clean
}

# Fails if the changed files are too large to be worth hashing.
fits() {
    git ls-files -z --modified --others --exclude-standard | xargs -0 -r du -sk -- 2>/dev/null |
        { total=0; while read -r size _; do case $size in *[!0-9]* | '') ;; *) total=$((total + size)) ;; esac; done
          [ "$total" -le 200000 ]; }
}
