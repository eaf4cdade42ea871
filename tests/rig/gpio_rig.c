/* Preloaded in place of the kernel's GPIO character devices, for real lgpio.
 *
 * A chip is a file named gpiochipN that holds its driver's name. As on a Pi without strict_gpiod,
 * a line keeps its level when its holder dies: the level is the last word of the file lineN in
 * the folder RIG_CHIP, which is locked while the line is claimed. With a file named "broken" there,
 * every read and write fails. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/gpio.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { LINES = 54, GPIO_IOCTLS = 0xB4 };

static int fail(int error)
{
    errno = error;
    return -1;
}

static const char *in_folder(const char *name, int number)
{
    static __thread char path[512];
    snprintf(path, sizeof path, number < 0 ? "%s/%s" : "%s/%s%d", getenv("RIG_CHIP"), name, number);
    return path;
}

/* Words have one letter: 0 and 1 are driven, and i is an input, which reads high. */
static char last_word(int fd)
{
    char word = 'i';
    off_t end = lseek(fd, 0, SEEK_END);
    return end > 0 && pread(fd, &word, 1, end - 1) == 1 ? word : 'i';
}

static int add_word(int fd, char word)
{
    return last_word(fd) == word || write(fd, &word, 1) == 1 ? 0 : -1;
}

static int claim(int chip, struct gpio_v2_line_request *request)
{
    char driver[GPIO_MAX_NAME_SIZE] = {0};
    if (pread(chip, driver, sizeof driver - 1, 0) < 0)
        return -1;
    const char *name = strncmp(driver, "pinctrl-", 8) ? "other" : "line";
    int fd = open(in_folder(name, request->offsets[0]), O_RDWR | O_CREAT | O_APPEND, 0666);
    if (flock(fd, LOCK_EX | LOCK_NB) < 0) {
        close(fd);
        return fail(EBUSY);
    }
    char word = request->config.flags & GPIO_V2_LINE_FLAG_OUTPUT ? '0' : 'i';
    for (unsigned n = 0; n < request->config.num_attrs; n++) {
        struct gpio_v2_line_config_attribute *each = &request->config.attrs[n];
        if (word != 'i' && each->attr.id == GPIO_V2_LINE_ATTR_ID_OUTPUT_VALUES)
            word = '0' + (each->attr.values & each->mask & 1);
    }
    request->fd = fd;
    return add_word(fd, word);
}

static int describe(struct gpio_v2_line_info *info)
{
    int fd = open(in_folder("line", info->offset), O_RDONLY);
    info->flags = last_word(fd) == 'i' ? GPIO_V2_LINE_FLAG_INPUT : GPIO_V2_LINE_FLAG_OUTPUT;
    close(fd);
    return 0;
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) != GPIO_IOCTLS) {
        int (*next)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");
        return next(fd, request, argument);
    }
    struct gpiochip_info *chip = argument;
    struct gpio_v2_line_values *values = argument;
    int broken = access(in_folder("broken", -1), F_OK) == 0;
    switch ((unsigned)request) {
    case GPIO_GET_CHIPINFO_IOCTL:
        *chip = (struct gpiochip_info){.name = "gpiochip", .lines = LINES};
        return pread(fd, chip->label, sizeof chip->label - 1, 0) < 0 ? -1 : 0;
    case GPIO_V2_GET_LINEINFO_IOCTL:
        return describe(argument);
    case GPIO_V2_GET_LINE_IOCTL:
        return claim(fd, argument);
    case GPIO_V2_LINE_SET_VALUES_IOCTL:
        return broken ? fail(EIO) : add_word(fd, '0' + (values->bits & 1));
    case GPIO_V2_LINE_GET_VALUES_IOCTL:
        values->bits = last_word(fd) != '0';
        return broken ? fail(EIO) : 0;
    }
    return fail(ENOTTY);
}
