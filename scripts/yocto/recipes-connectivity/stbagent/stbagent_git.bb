SUMMARY = "TR-069 (CWMP) agent for set-top boxes"
LICENSE = "CLOSED"

GO_IMPORT = "github.com/stbagent/stbagent"
SRC_URI = "git://${STBAGENT_CLONE};protocol=file;branch=main;destsuffix=${GO_SRCURI_DESTSUFFIX}"
SRCREV ?= "${AUTOREV}"
PV = "0+git"

# The name of a preset, or the absolute path of a YAML file.
STBAGENT_PRESET ?= "linux"
# Features to leave out, such as "mqttstatus diagnostics", or "all" for the core alone.
STBAGENT_OMIT ?= ""
STBAGENT_INIT = "${@bb.utils.contains('DISTRO_FEATURES', 'systemd', 'systemd', 'sysvinit', d)}"

inherit go-mod

export CGO_ENABLED = "0"

# The class's own step makes a position-independent program, which needs cgo on ARM.
do_compile() {
    cd ${S}/src/${GO_IMPORT}
    GO="${GO}" scripts/build.sh ${B}/bin/stbagent "$(git describe --tags --always)" "${STBAGENT_OMIT}" -modcacherw
}
# Go fetches the modules, and checks them against go.sum.
do_compile[network] = "1"

# The script also makes the links that start the agent at boot.
do_install() {
    ${S}/src/${GO_IMPORT}/scripts/install.sh ${D} ${B}/bin/stbagent ${STBAGENT_INIT} ${STBAGENT_PRESET}
}

# Go's linker leaves the symbols out.
INSANE_SKIP:${PN} += "already-stripped"

FILES:${PN} += "/usr/libexec/stbagent /usr/lib/systemd"
CONFFILES:${PN} = "${sysconfdir}/stbagent/agent.yaml"
