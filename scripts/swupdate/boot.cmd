# U-Boot's script for SWUpdate and two slots. Compile it with: mkimage -T script -d boot.cmd boot.scr
#
# The board's environment must have boot_system, a command that starts the slot named
# in ${slot}, A or B. It puts ${slot_args} on the kernel's command line.

test -n "${boot_slot}" || setenv boot_slot A

# sw-description starts a trial, and swupdate.sh ends it. Other boots write nothing.
if test "${upgrade_available}" = 1; then
	# Leave this line out if U-Boot counts by itself (CONFIG_BOOTCOUNT_ENV).
	setexpr bootcount ${bootcount} + 1
	if test ${bootcount} -gt 3; then
		if test ${boot_slot} = A; then
			setenv boot_slot B
		else
			setenv boot_slot A
		fi
		setenv upgrade_available 0
		setenv bootcount 0
		setenv ustate 3
	fi
	saveenv
fi

# A kernel that panics or cannot be loaded must lead to the next attempt.
slot=${boot_slot}
slot_args="swupdate.slot=${slot} panic=1"
run boot_system
reset
