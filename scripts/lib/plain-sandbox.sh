# shellcheck shell=bash
# A sandbox that has nothing of pixelfuzz, to check it against. Source this file.

# enter_plain_sandbox BWRAP_ARGUMENT...: replaces this shell. The command is to start display :1.
enter_plain_sandbox() {
    exec bwrap --unshare-all --die-with-parent --uid 1000 --gid 1000 --clearenv \
        --setenv PATH /usr/bin --setenv HOME /run/home --setenv DISPLAY :1 \
        --ro-bind /usr /usr --ro-bind /etc /etc --ro-bind-try /var/cache/fontconfig /var/cache/fontconfig \
        --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
        --dev /dev --proc /proc --tmpfs /tmp --dir /tmp/.X11-unix --dir /run/home --chdir /run/home \
        --ro-bind-data 9 /etc/passwd "$@" 9<<<'tester:x:1000:1000::/run/home:/bin/sh'
}
