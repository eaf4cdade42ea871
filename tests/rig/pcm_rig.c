/* An ALSA capture plugin that takes the place of `hw`. It reads frames from card.py's socket.
 *
 * The card greets with an error number or its one format. A closed socket is an unplugged card,
 * and a file named like the socket with ".overrun" added is an overrun. */

#define _GNU_SOURCE
#include <alsa/asoundlib.h>
#include <alsa/pcm_external.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

struct greeting {
    unsigned error, channels, rate, format;
};

struct card {
    snd_pcm_ioplug_t io;
    size_t frame_bytes;
    snd_pcm_uframes_t taken; /* frames since the stream was prepared */
    char overrun[128];
};

static snd_pcm_uframes_t waiting(struct card *card)
{
    int bytes = 0;
    ioctl(card->io.poll_fd, FIONREAD, &bytes);
    return bytes / card->frame_bytes;
}

static int unplugged(struct card *card)
{
    struct pollfd end = {card->io.poll_fd, POLLRDHUP, 0};
    if (poll(&end, 1, 0) <= 0)
        return 0;
    snd_pcm_ioplug_set_state(&card->io, SND_PCM_STATE_DISCONNECTED);
    return 1;
}

static int start_or_stop(snd_pcm_ioplug_t *io)
{
    return unplugged(io->private_data) ? -ENODEV : 0;
}

/* As on a real card, what was not read before an overrun is lost. */
static int prepare(snd_pcm_ioplug_t *io)
{
    struct card *card = io->private_data;
    char frame[256];
    for (snd_pcm_uframes_t lost = waiting(card); lost > 0; lost--)
        recv(io->poll_fd, frame, card->frame_bytes, 0);
    card->taken = 0;
    return start_or_stop(io);
}

static snd_pcm_sframes_t pointer(snd_pcm_ioplug_t *io)
{
    struct card *card = io->private_data;
    snd_pcm_uframes_t ready = waiting(card);
    if (!unplugged(card) && io->state == SND_PCM_STATE_RUNNING && unlink(card->overrun) == 0)
        return -EPIPE;
    if (ready >= io->buffer_size)
        ready = io->buffer_size - 1;
    return (card->taken + ready) % io->buffer_size;
}

static snd_pcm_sframes_t transfer(snd_pcm_ioplug_t *io, const snd_pcm_channel_area_t *areas,
                                  snd_pcm_uframes_t offset, snd_pcm_uframes_t frames)
{
    struct card *card = io->private_data;
    char *into = (char *)areas->addr + offset * card->frame_bytes;
    if (recv(io->poll_fd, into, frames * card->frame_bytes, MSG_WAITALL) <= 0)
        return -ENODEV;
    card->taken += frames;
    return frames;
}

static int finish(snd_pcm_ioplug_t *io)
{
    close(io->poll_fd);
    free(io->private_data);
    return 0;
}

static const snd_pcm_ioplug_callback_t callbacks = {
    .start = start_or_stop,
    .stop = start_or_stop,
    .prepare = prepare,
    .pointer = pointer,
    .transfer = transfer,
    .close = finish,
};

static void offer_only(snd_pcm_ioplug_t *io, int parameter, unsigned value)
{
    snd_pcm_ioplug_set_param_list(io, parameter, 1, &value);
}

SND_PCM_PLUGIN_DEFINE_FUNC(rig)
{
    (void)root;
    snd_config_t *node;
    const char *number;
    if (snd_config_search(conf, "card", &node) < 0 || snd_config_get_string(node, &number) < 0)
        return -EINVAL;

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/card%s", getenv("RIG"), number);
    struct greeting hello = {.error = ENOENT};
    int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(line, (struct sockaddr *)&address, sizeof address) == 0)
        recv(line, &hello, sizeof hello, MSG_WAITALL);
    if (hello.error) {
        close(line);
        return -(int)hello.error;
    }

    struct card *card = calloc(1, sizeof *card);
    card->frame_bytes = snd_pcm_format_size(hello.format, hello.channels);
    snprintf(card->overrun, sizeof card->overrun, "%s.overrun", address.sun_path);
    card->io = (snd_pcm_ioplug_t){
        .version = SND_PCM_IOPLUG_VERSION,
        .name = "listenstick's test rig",
        .callback = &callbacks,
        .private_data = card,
        .poll_fd = line,
        .poll_events = POLLIN,
    };
    int failure = snd_pcm_ioplug_create(&card->io, name, stream, mode);
    if (failure < 0) {
        finish(&card->io);
        return failure;
    }
    offer_only(&card->io, SND_PCM_IOPLUG_HW_ACCESS, SND_PCM_ACCESS_RW_INTERLEAVED);
    offer_only(&card->io, SND_PCM_IOPLUG_HW_FORMAT, hello.format);
    offer_only(&card->io, SND_PCM_IOPLUG_HW_CHANNELS, hello.channels);
    offer_only(&card->io, SND_PCM_IOPLUG_HW_RATE, hello.rate);
    snd_pcm_ioplug_set_param_minmax(&card->io, SND_PCM_IOPLUG_HW_PERIOD_BYTES, 192, 192000);
    snd_pcm_ioplug_set_param_minmax(&card->io, SND_PCM_IOPLUG_HW_PERIODS, 2, 64);
    *pcmp = card->io.pcm;
    return 0;
}

SND_PCM_PLUGIN_SYMBOL(rig);
