# U-Boot's script for RAUC and two slots. Compile it with: mkimage -T script -d boot.cmd boot.scr
#
# The board's environment must have boot_system, a command that starts the slot named
# in ${slot}, A or B. It puts ${slot_args} on the kernel's command line.

test -n "${BOOT_ORDER}" || setenv BOOT_ORDER "A B"
test -n "${BOOT_A_LEFT}" || setenv BOOT_A_LEFT 3
test -n "${BOOT_B_LEFT}" || setenv BOOT_B_LEFT 3

# Takes the first slot that has an attempt left. If none has, it takes the last,
# since that is the one that the box has fallen back to.
found=no
for name in ${BOOT_ORDER}; do
	if test ${found} = no; then
		slot=${name}
		if test ${slot} = A && test ${BOOT_A_LEFT} -gt 0; then
			setexpr BOOT_A_LEFT ${BOOT_A_LEFT} - 1
			found=yes
		elif test ${slot} = B && test ${BOOT_B_LEFT} -gt 0; then
			setexpr BOOT_B_LEFT ${BOOT_B_LEFT} - 1
			found=yes
		fi
	fi
done
saveenv

# A kernel that panics or cannot be loaded must lead to the next attempt.
slot_args="rauc.slot=${slot} panic=1"
run boot_system
reset
