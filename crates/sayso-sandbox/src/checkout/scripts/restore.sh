# Turns a new checkout into the one that save.sh described on standard input.
list=$(mktemp)
while read -r line && [ "$line" != pack ]; do printf '%s\n' "$line"; done > "$list"
refresh_index
git index-pack --stdin --fix-thin > /dev/null
git for-each-ref --format='delete %(refname)' refs/heads | git update-ref --stdin
while read -r kind value name; do
    case $kind in
        tree) git read-tree -u --reset "$value" ;;
        ref) git update-ref "$name" "$value" ;;
        branch) git symbolic-ref HEAD "$value" ;;
        detached) git update-ref --no-deref HEAD "$value" ;;
        stash) git stash store --quiet --message Restored "$value" ;;
        merge) echo "$value" >> .git/MERGE_HEAD; echo "Merge commit '$value'" > .git/MERGE_MSG ;;
    esac
done < "$list"
rm "$list"
# A reset would end the merge, and leave the files that it adds out of the next commit.
if [ ! -f .git/MERGE_HEAD ]; then git reset --quiet; fi
update_submodules
