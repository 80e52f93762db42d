# Copies the latest result of setup. The copies have new inodes, so git must look at each file once.
cp -a /run/sayso/base/workspace/. .
cp -a /run/sayso/base/home/. "$HOME"
git update-index -q --refresh || true
