#!/usr/bin/env bash
# pack.sh STAGED ARCH DIR: makes a .deb in DIR from an archive's files. build.sh sets the environment.
set -euo pipefail
staged=$1 arch=$2 out=$3
here=$(dirname "$0")
root=$staged.deb
share=$root/usr/share
doc=$share/doc/reckon

# Debian sorts ~ before the release, as semantic versions do a hyphen.
version=$(tr - '~' <<<"${VERSION#v}")

install -D "$staged/reckon" "$root/usr/bin/reckon"
install -Dm644 -t "$share/man/man1" "$staged"/man/*
install -Dm644 "$staged/completions/reckon.bash" "$share/bash-completion/completions/reckon"
install -Dm644 -t "$share/zsh/vendor-completions" "$staged/completions/_reckon"
install -Dm644 -t "$share/fish/vendor_completions.d" "$staged/completions/reckon.fish"
install -Dm644 "$here/lintian-overrides" "$share/lintian/overrides/reckon"
install -Dm644 -t "$doc" "$staged/README.md" "$staged/THIRD-PARTY-NOTICES"
install -Dm644 -t "$doc/docs" "$staged"/docs/*
cat "$staged/LICENSE" "$here/copyright" >"$doc/copyright"
cat >"$doc/changelog" <<END
reckon ($version) unstable; urgency=medium

  * Build of $VERSION.

 -- $MAINTAINER  $(date -R -d "@$SOURCE_DATE_EPOCH")
END
gzip -9n "$share"/man/man1/* "$doc/changelog"

mkdir "$root/DEBIAN"
(cd "$root" && find usr -type f | sort | xargs md5sum >DEBIAN/md5sums)
cat - "$here/control" >"$root/DEBIAN/control" <<END
Package: reckon
Version: $version
Architecture: $arch
Maintainer: $MAINTAINER
Installed-Size: $(find "$root/usr" -type f -printf '%s\n' | awk '{ kib += int(($1 + 1023) / 1024) } END { print kib }')
END
find "$root" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$out/reckon_${version}_$arch.deb" >/dev/null
