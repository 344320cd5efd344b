# Stands in for the commands that install the kit, which need a release build. The packages come from the debug build in $BUILT.

# pip install WHEEL [PACKAGES], in an active virtual environment.
pip() {
  local site
  site=$(echo "${VIRTUAL_ENV:?pip needs a virtual environment}"/lib/python*/site-packages)
  cp -r "$KIT/bindings/python/src/hak_agent_kit" "$site"
  ln -sf "$BUILT/libhak_python.so" "$site/hak_agent_kit/_native.abi3.so"
  echo "$KIT"/target/python/frameworks/lib/python*/site-packages >"$site/frameworks.pth"
  # A page runs its program several times, and compiling a framework takes most of each run.
  export PYTHONDONTWRITEBYTECODE=
}

# npm install TARBALL [PACKAGES]. The package is the one that .ci/checks/typescript builds.
# npm ci --prefix FOLDER leaves an example as .ci/install made it, since other checks are using it.
npm() {
  [ "$1 $2" != 'ci --prefix' ] || { [ -d "$3/node_modules" ]; return; }
  [ "$1" = install ] || { command npm "$@"; return; }
  local word package built=$KIT/bindings/node
  for word in "${@:2}"; do
    case $word in
      -*) continue ;;
      *.tgz) word=hak-agent-kit package=$built ;;
      *) word=$(sed -E 's/(.)@.*/\1/' <<<"$word") package=$built/node_modules/$word ;;
    esac
    [ -d "$package" ] || { echo "$word is not among the devDependencies of bindings/node" >&2; return 1; }
    mkdir -p "$(dirname "node_modules/$word")"
    ln -sfn "$package" "node_modules/$word"
  done
  ln -sfn "$built/node_modules/.bin" node_modules/.bin
}

# cargo add CRATE --git URL, and cargo fetch.
cargo() {
  case "$1 $3" in
    'add --git') command cargo add --offline "$2" --path "$KIT/crates/$2" "${@:5}" ;;
    fetch*)
      "$KIT/.ci/reuse-build" || return
      export CARGO_TARGET_DIR=$KIT/target CARGO_NET_OFFLINE=true
      ;;
    *) command cargo "$@" ;;
  esac
}
