# Installs the test tools into $tools. Each function does nothing when its tool is already there.
# shellcheck shell=bash disable=SC2154

UV_VERSION=0.14.0
NODE_VERSION=26
DYNOXIDE_VERSION=3.2.0
OPENTOFU_VERSION=1.11.5
AWS_PROVIDER_VERSION=6.46.0
# LocalStack needs it.
PYTHON_VERSION=3.13

# python_tools NAME REQUIREMENTS: an environment of its own, since the tools' pins conflict.
python_tools() {
    cmp -s "$2" "$tools/$1/requirements.txt" && return
    local uv=$tools/uv-$UV_VERSION/bin/uv
    [[ -x $uv ]] || PATH=$user_path python3 -m pip install --quiet --target "$tools/uv-$UV_VERSION" "uv==$UV_VERSION"
    # uv downloads that Python unless it finds one, and pyenv shows only the version that it is asked for.
    PATH=$user_path PYENV_VERSION=$PYTHON_VERSION "$uv" venv --quiet --clear --python $PYTHON_VERSION "$tools/$1"
    "$uv" pip install --quiet --compile-bytecode --python "$tools/$1" --requirement "$2"
    cp "$2" "$tools/$1/requirements.txt"
}

localstack() {
    [[ -z ${OUTHOOK_TEST_LOCALSTACK_URL:-} ]] || return 0
    python_tools localstack tests/tools/localstack.txt
    dynoxide
}

ministack() {
    python_tools ministack tests/tools/ministack.txt
}

# LocalStack's DynamoDB engine. Unoptimised, it builds in a minute and is still far faster than LocalStack.
dynoxide() {
    CARGO_TARGET_DIR=$run/dynoxide CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_DEV_DEBUG_ASSERTIONS=false \
        cargo install --quiet --debug --locked --root "$tools/dynoxide" "dynoxide-rs@$DYNOXIDE_VERSION" \
        --no-default-features --features native-sqlite,http-server,cli
}

# OpenTofu, the AWS provider and the CDK, for tests/modules.
module_tools() {
    opentofu
    cdk_packages
}

opentofu() {
    local packages=("opentofu=$OPENTOFU_VERSION" "terraform-provider-aws=$AWS_PROVIDER_VERSION")
    [[ ! -e $tools/opentofu/installed || $(<"$tools/opentofu/installed") != "${packages[*]}" ]] || return 0
    command -v micromamba >/dev/null ||
        { echo "Install micromamba, then run again. It fetches OpenTofu and the AWS provider from conda-forge." >&2 && return 1; }
    rm -rf "$tools/opentofu"
    # The downloads go with the run's other temporary files, since the provider alone takes 1.3 GB.
    CONDA_PKGS_DIRS=$run/conda micromamba create --quiet --yes --always-copy --root-prefix "$run/conda" --prefix "$tools/opentofu" \
        --override-channels --channel conda-forge "${packages[@]}"
    echo "${packages[*]}" >"$tools/opentofu/installed"
}

cdk_packages() {
    require_node
    cmp -s tests/modules/package-lock.json "$tools/cdk/installed" && return
    mkdir -p "$tools/cdk"
    cp tests/modules/package{,-lock}.json "$tools/cdk"
    (cd "$tools/cdk" && npm ci --silent --ignore-scripts --no-audit)
    cp tests/modules/package-lock.json "$tools/cdk/installed"
}

# Debian's package is too old, so it is not installed here.
require_node() {
    node -e "process.exit(parseInt(process.versions.node) < $NODE_VERSION ? 1 : 0)" ||
        { echo "Install Node.js $NODE_VERSION or later, then run again." >&2 && return 1; }
}

# The browser tests, the example receivers and GitHub's signing library need these.
system_packages() {
    local missing=()
    require_node
    command -v chromium >/dev/null || missing+=(chromium)
    command -v firefox-esr >/dev/null || command -v firefox >/dev/null || missing+=(firefox-esr)
    command -v openssl >/dev/null || missing+=(openssl)
    command -v ruby >/dev/null || missing+=(ruby)
    ((${#missing[@]})) || return 0
    if ((EUID)) || ! command -v apt-get >/dev/null; then
        echo "Install these, then run again: ${missing[*]}" >&2
        return 1
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}
