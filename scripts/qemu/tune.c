/* Plays the player: tunes the first front end and keeps it open until killed. */
#include <fcntl.h>
#include <linux/dvb/frontend.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 3) {
		fprintf(stderr, "usage: tune t|c HERTZ\n");
		return 2;
	}
	struct dtv_property settings[] = {
		{.cmd = DTV_DELIVERY_SYSTEM, .u.data = argv[1][0] == 'c' ? SYS_DVBC_ANNEX_A : SYS_DVBT},
		{.cmd = DTV_FREQUENCY, .u.data = strtoul(argv[2], NULL, 10)},
		{.cmd = DTV_BANDWIDTH_HZ, .u.data = 8000000},
		{.cmd = DTV_SYMBOL_RATE, .u.data = 6900000},
		{.cmd = DTV_MODULATION, .u.data = QAM_64},
		{.cmd = DTV_CODE_RATE_HP, .u.data = FEC_2_3},
		{.cmd = DTV_GUARD_INTERVAL, .u.data = GUARD_INTERVAL_1_8},
		{.cmd = DTV_TRANSMISSION_MODE, .u.data = TRANSMISSION_MODE_8K},
		{.cmd = DTV_TUNE},
	};
	struct dtv_properties all = {sizeof settings / sizeof *settings, settings};
	int frontend = open("/dev/dvb/adapter0/frontend0", O_RDWR);
	if (frontend < 0 || ioctl(frontend, FE_SET_PROPERTY, &all) < 0) {
		perror("tune");
		return 1;
	}
	return pause();
}
