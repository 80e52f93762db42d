# Shared by every step. refs/sayso/base is the commit that the checkout started from, and refs/sayso/clean is the
# tree of its files at that time, with whatever setup changed.

upstream=refs/remotes/origin/$branch
temporary=/tmp/sayso-step.$$
# A step may run beside the agent's own git, so `git status` must not take the index's lock.
export GIT_OPTIONAL_LOCKS=0

# Copied files have new inodes. Until git has read each once, it would rewrite them all at a forced checkout.
refresh_index() {
    git update-index -q --refresh > /dev/null || true
}

# Lists what has changed, for `fits` and `snapshot`. It is the only pass over all files that a step needs.
scan() {
    trap 'rm -f "$temporary".*' EXIT
    git status --porcelain -z --no-renames --untracked-files=all --ignore-submodules=dirty > "$temporary.status"
    if [ -s "$temporary.status" ]; then
        # These are the paths that differ from the index. A nested repository is listed with a slash.
        LC_ALL=C sed -zn 's,/$,,; s,^.[^ ] ,,p' "$temporary.status"
    fi > "$temporary.paths"
}

# Prints the tree of all files that are not ignored, as of the last scan, and leaves the real index alone.
snapshot() (
    if [ ! -s "$temporary.status" ] && git rev-parse -q --verify 'HEAD^{tree}'; then exit; fi
    export GIT_INDEX_FILE="$temporary.index"
    if [ -f .git/index ]; then cp -p .git/index "$GIT_INDEX_FILE" || exit; fi
    # Naming the paths fails in rare cases, as when a folder has become a link.
    git -c index.skipHash=true update-index --add --remove --replace -z --stdin < "$temporary.paths" 2> /dev/null ||
        git add --all || exit
    git -c index.skipHash=true write-tree
)

is_at_base() {
    [ "$(git rev-parse -q --verify HEAD)" = "$(git rev-parse refs/sayso/base)" ]
}

is_clean() {
    [ "$1" = "$(git rev-parse refs/sayso/clean)" ]
}

mark_clean() {
    scan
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
    refresh_index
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
    [ -s "$temporary.paths" ] || return 0
    xargs -0 du -sk -- < "$temporary.paths" 2> /dev/null |
        { total=0; while read -r size _; do case $size in *[!0-9]* | '') ;; *) total=$((total + size)) ;; esac; done
          [ "$total" -le 200000 ]; }
}
