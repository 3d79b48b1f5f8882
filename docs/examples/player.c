/* A minimal player for stbagent's control socket; see docs/box-software.md.
 * It publishes an audio output, takes the writes to it, and says that it is ready
 * and that someone is watching. All of that ends when the player does.
 *
 *     cc -o player player.c && ./player /var/lib/stbagent/control.sock
 */
#define _POSIX_C_SOURCE 200809L
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define OUTPUT "Device.Services.STBService.1.Components.AudioOutput.1."

static void put_encoded(FILE *out, const char *text)
{
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		fprintf(out, *c <= ' ' || *c == '%' ? "%%%02X" : "%c", *c);
}

static void decode(char *word)
{
	char *out = word;
	for (unsigned byte; *word; out++) {
		if (*word == '%' && sscanf(word + 1, "%2x", &byte) == 1) {
			*out = (char)byte;
			word += 3;
		} else {
			*out = *word++;
		}
	}
	*out = '\0';
}

static void publish(FILE *out, const char *path, const char *value)
{
	fprintf(out, "publish %s=", path);
	put_encoded(out, value);
	fputc('\n', out);
}

/* words is "ID PATH=VALUE...". Each write needs an answer within 5 s. */
static void take_write(FILE *out, char *words)
{
	const char *id = strtok(words, " ");
	for (char *word; (word = strtok(NULL, " "));) {
		decode(word);
		printf("%s\n", word);
		if (strcmp(word, OUTPUT "CancelMute=true") == 0)
			publish(out, OUTPUT "Status", "Enabled");
	}
	fprintf(out, "ok %s\n", id); /* or: error ID reason */
}

int main(int argc, char **argv)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	if (argc != 2 || strlen(argv[1]) >= sizeof address.sun_path) {
		fputs("usage: player SOCKET\n", stderr);
		return 2;
	}
	strcpy(address.sun_path, argv[1]);
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
		perror(argv[1]);
		return 1;
	}
	signal(SIGPIPE, SIG_IGN);
	FILE *in = fdopen(fd, "r"), *out = fdopen(dup(fd), "w");
	if (!in || !out) {
		perror("fdopen");
		return 1;
	}
	setvbuf(out, NULL, _IOLBF, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);

	fputs("tie\n", out); /* If this program crashes, its values go too. */
	publish(out, OUTPUT "Name", "Line out");
	publish(out, OUTPUT "Status", "Muted");
	fputs("claim " OUTPUT "CancelMute\n", out);
	fputs("ready\n", out); /* After all that the ACS should find in its first session. */
	fputs("busy\n", out);

	char *line = NULL;
	for (size_t size = 0; getline(&line, &size, in) > 0;) {
		line[strcspn(line, "\n")] = '\0';
		if (strncmp(line, "write ", 6) == 0)
			take_write(out, line + 6);
		else if (strncmp(line, "error ", 6) == 0)
			fprintf(stderr, "%s\n", line);
	}
	/* The agent has stopped. A real player connects again and repeats the above. */
	free(line);
	return 0;
}
