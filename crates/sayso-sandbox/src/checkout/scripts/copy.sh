# Copies the latest result of setup. The files keep their times, so that what setup built stays up to date.
cp -a /run/sayso/base/workspace/. .
cp -a /run/sayso/base/home/. "$HOME"
