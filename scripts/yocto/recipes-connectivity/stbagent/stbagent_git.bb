SUMMARY = "TR-069 (CWMP) and TR-369 (USP) agent for set-top boxes"

# The name of a preset, or the absolute path of a YAML file.
STBAGENT_PRESET ?= "linux"
# Features to leave out, such as "mqttstatus diagnostics", or "all" for the core alone.
STBAGENT_OMIT ?= ""
# "rauc" or "swupdate" adds that installer's systemd units.
STBAGENT_INSTALLER ?= "none"
STBAGENT_INIT ?= "${@bb.utils.contains('VIRTUAL-RUNTIME_init_manager', 'systemd', 'systemd', 'sysvinit', d)}"

def stbagent_git(d, *args):
    clone = d.getVar('STBAGENT_CLONE')
    if not os.path.exists(os.path.join(clone, '.git')):
        raise bb.parse.SkipRecipe('the layer must be in a git clone of stbagent, and %s is not one' % clone)
    return bb.process.run(('git', '-C', clone) + args)[0].strip()

# The revision is the layer's own, so whatever pins the layer pins the sources and the
# list of modules with it. BitBake cannot see a new checkout, so it must not cache the recipe.
STBAGENT_REVISION := "${@stbagent_git(d, 'rev-parse', 'HEAD')}"
BB_DONT_CACHE = "1"

GO_IMPORT = "github.com/stbagent/stbagent"
SRC_URI = "git://${STBAGENT_CLONE};protocol=file;nobranch=1;destsuffix=${GO_SRCURI_DESTSUFFIX}"
SRCREV = "${STBAGENT_REVISION}"
STBAGENT_VERSION := "${@stbagent_git(d, 'describe', '--tags', '--always')}"
PV = "0+git"

require stbagent-modules.inc

# Releases after wrynose take SPDX's operators, and name a LicenseRef without its prefix.
def stbagent_license(d):
    names = ['(%s)' % d.getVar('STBAGENT_OWN_LICENSE')] + d.getVar('STBAGENT_LINKED_LICENSES').split()
    expression = ' AND '.join(names)
    if hasattr(oe, 'spdx_license'):
        return expression
    return expression.replace(' AND ', ' & ').replace(' OR ', ' | ').replace('LicenseRef-', '')

LICENSE = "${@stbagent_license(d)}"
NO_GENERIC_LICENSE[stbagent] = "src/${GO_IMPORT}/LICENSE"

inherit go-mod

export CGO_ENABLED = "0"
# do_fetch has brought every module.
export GOPROXY = "off"

# The class's own step makes a position-independent program, which needs cgo on ARM.
do_compile() {
    cd ${S}/src/${GO_IMPORT}
    GO="${GO}" scripts/build.sh ${B}/bin/stbagent "${STBAGENT_VERSION}" "${STBAGENT_OMIT}" -modcacherw ${GO_PARALLEL_BUILD}
    GO="${GO}" scripts/notices.sh ${B}/bin/stbagent
}

# The script also makes the links that start the agent at boot.
do_install() {
    ${S}/src/${GO_IMPORT}/scripts/install.sh ${D} ${B}/bin/stbagent \
        "${STBAGENT_INIT}" "${STBAGENT_PRESET}" "${STBAGENT_INSTALLER}"
}
# A change to a YAML file of your own installs it again.
do_install[file-checksums] += "${@d.getVar('STBAGENT_PRESET') + ':True' if os.path.isabs(d.getVar('STBAGENT_PRESET')) else ''}"

# Go's linker leaves the symbols out.
INSANE_SKIP:${PN} += "already-stripped"

# Whatever scripts/files.txt lists.
FILES:${PN} = "/"
CONFFILES:${PN} = "${sysconfdir}/stbagent/agent.yaml"
