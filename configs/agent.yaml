# stbagent's factory settings. What an ACS sets wins until a factory reset.
# Fill in acs.url and the three device names, then run `stbagent check`.
# A line that begins with "#" and no space shows a default. A bare number for a
# duration is seconds. STBAGENT_ACS_URL and the like override this file.

acs:
  url: https://acs.example.net/cwmp
  #username: ""            # OUI-ProductClass-Serial if empty
  #password: ""
  #proxy: ""               # http://[user:password@]host:port, for the ACS and file servers
  #ca_file: ""             # the operator's roots, in place of the system's
  #cert_file: ""           # the box's own certificate, with key_file
  #key_file: ""
  #legacy_tls: false       # also RSA key exchange, renegotiation and common-name certificates
  #allow_downgrade: false  # let a redirect or a new URL lead from https to http
  #allow_cleartext_basic: false  # answer a Basic challenge over http, with the password in clear
  #cwmp_version: 1.4       # the highest that is offered
  #timeout: 30s            # to connect, and for each response
  #dhcp_discovery: false   # with an empty url; only on a link that the operator secures
  #fallback_after: 24h     # if a new URL or new credentials never work, try the last that did; 0 is never

device:
  manufacturer: Acme
  oui: 00AB12
  product_class: Box
  #serial: ""              # normally detected; see identity
  #description: ""
  #provisioning_code: ""
  #model_name: ""          # these four are detected if empty
  #hardware_version: ""
  #hardware_version_file: ""
  #software_version_file: ""

identity:
  # Also {file: PATH}, {command: [...]} and {uart: {...}}; see docs/porting.md.
  #sources: [device_tree, cmdline, cpuinfo, enigma2, uboot, mac]
  #placeholders: []        # more serials that many boxes share

# Random delays that keep a fleet from calling all at once. Size boot_max with
# `stblab tune`. docs/storms.md explains the windows that are not shown here:
# - network_max, address_max, new_acs_max, clock_step_max, wakeup_max and broker_max
#   follow the boot window unless they are set;
# - reboot_max (an ordered reboot or an upgrade) and bootstrap_max (a new box)
#   default to boot_min + 10s, but never above boot_max.
jitter:
  #boot_min: 0s
  #boot_max: 10s
  #retry_after_max: 1h

# The wait after a failed session, and how it grows with each further failure.
retry:
  #minimum_wait: 5s
  #multiplier: 2000        # in thousandths, so 2000 doubles it

periodic:
  #enable: true
  #interval: 1h

heartbeat:
  #enable: false
  #interval: 5m

# Set report_after to send 13 WAKEUP after a standby that long.
standby:

notifications:
  #poll_interval: 10s      # only while the ACS has turned on active notification

# How the ACS asks the box for a session.
connection_request:
  #listen: ":7547"         # closed until there is a password
  #username: ""
  #password: ""
  #udp: true
  #algorithm: MD5          # or SHA-256
  #max_per_minute: 60

# For connection requests through a NAT.
stun:
  #enable: false
  #server: ""              # the ACS's host if empty
  #port: 3478
  #username: ""
  #password: ""
  #keep_alive_min: 20s
  #keep_alive_max: 2m

# Argument lists such as [/sbin/reboot], never a shell line. Without one, its RPC is refused.
hooks:
  #reboot: []
  #factory_reset: []
  #install_firmware: []
  #confirm_firmware: []
  #factory_reset_done: ""  # a file that factory_reset makes when it has finished; see docs/porting.md

firmware:
  #verify: signature       # or installer
  #public_key: ""          # minisign; without it no image is taken
  #signature_suffix: .minisig
  #max_size: 4294967296
  #resume_timeout: 15m
  #security_version: 0     # of this image; one whose signature names a lower one is refused
  #install_timeout: 1h
  #reboot_timeout: 5m
  #confirm_timeout: 2m
  #viewer_wait: 4h         # how long a busy box puts off the installer and the reboot of a Download

# Such as {file_type: "2 Web Content", command: [...]}; see docs/files.md.
#downloads: []

# The program behind ChangeDUState, such as [/usr/libexec/stbagent/opkg.sh, -d, example.com]. See docs/modules.md.
software_modules:
  #command: []
  #verify: signature       # or none

upload:
  #log_files: []
  #config_files: []

data_model:
  #root: "Device:2"        # or "Device:1"

stb_service:
  #fixed: []               # NAME=VALUE; see docs/data-model.md
  #ignore_tuners: false

# See docs/box-software.md.
vendor:
  #parameters: []
  #objects: []
  #write_hooks: []
  #events: []
  #inform_parameters: []
  #timeout: 3s
  #apply_timeout: 10s
  #network_timeout: 5m     # see docs/settings.md

# MQTT; see docs/telemetry.md.
status:
  #brokers: []             # mqtt://host:port or mqtts://host:port
  #username: ""
  #password: ""
  #ca_file: ""
  #cert_file: ""
  #key_file: ""
  #groups: {}
  #interval: 1m
  #min_interval: 5s
  #keep_alive: 1m

usp:                       # with a controller, acs.url is optional
  #endpoint_id: ""         # os::OUI-Serial if empty
  #controllers: []         # each has an id, and may have role, username, password, ca_file, cert_file and key_file:
  # - {id: "self::acme", mqtt: "mqtts://broker.example.net", topic: usp/controller, agent_topic: usp/agent/<id>}
  # - {id: "self::lab", websocket: "wss://usp.example.net/agent", role: read-only}
  #roles: {}               # beside full-access and read-only: {support: {write: [Device.Time.], operate: [Device.Reboot()]}}
  #proxy: ""               # http://[user:password@]host:port

platform:
  #kind: linux             # or sim
  #root: /                 # prefixes the look-ups in /proc, /sys, /dev and /etc
  #interface: ""           # gives the IP address, in place of the route to the ACS
  #clock_trust: date       # trust a plausible date; "set" trusts only a clock that is known to be set
  #clock_set_file: ""      # a file whose presence says that the clock is set
  #name_servers: []        # for a box without resolv.conf

control:
  #group: ""               # who else may use the control socket
  #wait_for_ready: 0s      # how long the boot delay waits for `stbagent ready`

log:
  #level: info             # debug, info, warn or error
  #format: text            # or json
  #trace: false            # every HTTP message, with secrets hidden

#state_dir: /var/lib/stbagent  # choose a place that an upgrade does not erase
#state_mount: ""           # a mount point to wait for before the state is read
#state_copy: ""            # a folder that keeps the state while an upgrade erases state_dir
#run_dir: ""               # the control socket; state_dir if empty
#download_dir: ""          # images; state_dir if empty
