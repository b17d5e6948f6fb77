#!/usr/bin/env bash
# build.sh DIR OS/ARCH...: writes an archive for each platform, a .deb for each Linux one, and SHA256SUMS.
# The same commit and Go version give the same bytes.
set -euo pipefail
export LC_ALL=C TZ=UTC
umask 022

fail() {
  echo "dist: $*" >&2
  exit 1
}

# name_version is the commit's tag. Without one it is the last tag, then the commit's time and hash.
name_version() {
  local dirty=
  [[ -z $(git status --porcelain) ]] || dirty=.dirty
  [[ -z $dirty ]] && git describe --tags --match 'v[0-9]*' --exact-match 2>/dev/null && return
  echo "$(git describe --tags --match 'v[0-9]*' --abbrev=0 2>/dev/null || echo v0.0.0)+$(
    git log -1 --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=%cd.%h)$dirty"
}

# go_with runs go build or go run with the flags that all builds share, so that they share what they compile.
go_with() {
  # shellcheck disable=SC2086 # it is a list of flags
  go "$1" ${DIST_FLAGS-} -buildvcs=false -overlay "$work/overlay.json" -ldflags "-s -w -X main.release=$VERSION" "${@:2}"
}

# stage fills a folder with what one platform's archive holds.
stage() {
  local dir=$1 platform=$2
  cp -R "$work/common" "$dir"
  GOOS=${platform%/*} GOARCH=${platform#*/} go_with build -o "$dir/reckon" ./cmd/reckon
  "$work/notices" "$VERSION" "$platform=./cmd/reckon" js/wasm=./internal/flight/page/wasm >"$dir/THIRD-PARTY-NOTICES"
}

archive() {
  tar -C "$work" --format=ustar --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX -cf - "$1" |
    gzip -n >"$work/out/$1.tar.gz"
}

[[ $# -ge 2 ]] || fail "name a folder, then platforms such as linux/amd64"
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/../../.."

[[ $(tar --version) == *GNU* ]] || fail "GNU tar is needed, to make the same archive each time"
[[ $* != *linux/* ]] || command -v dpkg-deb >/dev/null || fail "dpkg-deb is needed for the Linux packages: install dpkg"
[[ -n ${VERSION-} && -n ${SOURCE_DATE_EPOCH-} && -n ${MAINTAINER-} ]] || git rev-parse -q --verify HEAD >/dev/null ||
  fail "outside a git checkout, set VERSION, SOURCE_DATE_EPOCH and MAINTAINER"
export VERSION=${VERSION:-$(name_version)}
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
export MAINTAINER=${MAINTAINER:-"the reckon authors <$(git log -1 --format=%ce)>"}
[[ $VERSION =~ ^v[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?$ ]] || fail "the version is \"$VERSION\": give one such as v1.2.3 or v1.2.3-rc.1"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/common" "$work/out"

# The page is laid over the checkout, which stays as it is.
env -u CGO_ENABLED go run ./internal/flight/page/build "$work/verify.html" >/dev/null
printf '{"Replace":{"internal/flight/page/built/verify.html":"%s"}}' "$work/verify.html" >"$work/overlay.json"
go_with build -o "$work/notices" ./internal/app/dist/notices
go_with run -tags manual ./cmd/reckon "$work/common"
cp LICENSE README.md "$work/common"
cp -R docs "$work/common"
rm "$work"/common/docs/*.sh

for platform; do
  name=reckon_${VERSION#v}_${platform/\//_}
  stage "$work/$name" "$platform"
  archive "$name"
  [[ $platform != linux/* ]] || internal/app/dist/debian/pack.sh "$work/$name" "${platform#*/}" "$work/out"
done

(cd "$work/out" && sha256sum reckon_* >SHA256SUMS)
rm -f "$out"/reckon_*.tar.gz "$out"/reckon_*.deb
mv "$work"/out/* "$out"
cat "$out/SHA256SUMS"
