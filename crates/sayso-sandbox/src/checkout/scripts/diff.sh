# Prints the changes since the checkout left $branch, committed or not.
if ! fits; then echo "the changed files are too large" >&2; exit 1; fi
tree=$(snapshot)
if is_at_base && is_clean "$tree"; then exit; fi
# A patch is for work that could be lost. A commit reaches the mirror only once it has been published.
if [ "$options" = --binary ] && head=$(git rev-parse -q --verify HEAD) && [ "$tree" = "$(git rev-parse "$head^{tree}")" ] &&
    GIT_OBJECT_DIRECTORY=/run/sayso/objects git cat-file -e "$head" 2> /dev/null; then exit; fi
from=$(git merge-base HEAD "$upstream" || git rev-parse refs/sayso/base)
# With an empty work tree and no index, the checkout's .gitattributes can't pass text off as binary.
export GIT_DIR="$PWD/.git" GIT_WORK_TREE=. GIT_INDEX_FILE=absent
cd "$(mktemp -d)"
git diff-tree -r --patch --find-renames $options "$from" "$tree"
