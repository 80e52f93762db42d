# Makes a checkout of $commit, or brings an earlier one up to it. The mirror's tags arrive on standard input.
if [ ! -d .git ]; then
    if [ ${#commit} = 64 ]; then format=sha256; else format=sha1; fi
    git init --quiet --object-format=$format --initial-branch="$own"
    echo /run/sayso/objects > .git/objects/info/alternates
    git remote add origin "$origin"
    git config gc.auto 0
    git config maintenance.auto false
    git symbolic-ref refs/remotes/origin/HEAD "$upstream"
fi
git update-ref --stdin
git pack-refs --all
move
