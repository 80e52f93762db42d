# Prints the checkout's own work: a list of refs, the line "pack", and a pack. Prints nothing if there is none, and
# only "unsaveable" if a pack could not hold it.
# The turn is over, so the scan may refresh the index. Otherwise each save would read the same files again.
GIT_OPTIONAL_LOCKS=1
scan
if ! fits || has_work_in_submodules; then echo unsaveable; exit; fi
tree=$(snapshot)
head=$(git rev-parse -q --verify HEAD || true)

# One listing answers every question about refs, since starting git costs more than anything else here.
git for-each-ref --format='%(objectname) %(refname) %(tree)' refs/heads refs/sayso refs/stash "$upstream" > "$temporary.refs"
tips= stashes= published=
while read -r id name its_tree; do
    case $name in
        refs/sayso/base) base=$id base_tree=$its_tree ;;
        refs/sayso/clean) clean=$id ;;
        refs/heads/*) tips="$tips $id" ;;
        refs/stash) stashes=$(git reflog show --format=%H refs/stash --) ;;
        "$upstream") published=^$id ;;
    esac
done < "$temporary.refs"
# A merge that stopped at a conflict must still be one after a rebuild.
merged=
if [ -f .git/MERGE_HEAD ]; then merged=$(cat .git/MERGE_HEAD); fi
if [ "$head $tree $stashes$merged" = "$base $clean " ]; then
    commits=$(git rev-list --max-count=1 --branches --not "$base" --)
    [ -n "$commits" ] || exit 0
fi
if has_new_repository "$tree"; then echo unsaveable; exit; fi

wrap() {
    GIT_AUTHOR_DATE='@1 +0000' GIT_COMMITTER_DATE='@1 +0000' git commit-tree --no-gpg-sign -p "$base" -m . "$1"
}
# A tree needs a commit of its own unless HEAD or the base has it.
wrappers=
if [ -s "$temporary.status" ] || [ -z "$head" ]; then wrappers=$(wrap "$tree"); fi
if [ "$clean" != "$base_tree" ]; then wrapper=$(wrap "$clean"); wrappers="$wrappers $wrapper"; fi
echo "tree $tree"
while read -r id name _; do
    case $name in refs/heads/* | refs/sayso/*) printf 'ref %s %s\n' "$id" "$name" ;; esac
done < "$temporary.refs"
if current=$(git symbolic-ref -q HEAD); then echo "branch $current"; else echo "detached $head"; fi
for stash in $stashes; do oldest_first="$stash ${oldest_first:-}"; done
for stash in ${oldest_first:-}; do echo "stash $stash"; done
for id in $merged; do echo "merge $id"; done
echo pack
printf '%s\n' $wrappers $head $stashes $merged $tips "^$base" $published | git pack-objects --quiet --revs --thin --stdout
