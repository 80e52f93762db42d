# Starts the new branch $own at $commit. The old branch stays, and uncommitted changes go to the stash.
git stash push --quiet --include-untracked --message "Uncommitted before $own"
move
