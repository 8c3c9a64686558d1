"""The packages, and where they are tried: roots to enter, and an emulated ARM machine."""

import contextlib
import functools
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pexpect
from programs import BUILD, ROOT, conda_prefix, debian_mirror, made_once

CURRENT_DEBIAN = "trixie"


@functools.cache
def packages():
    """The folder that scripts/package fills."""
    command = [ROOT / "scripts" / "package", "x86_64", "aarch64"]
    made_once(BUILD / "package" / "all", lambda: False, lambda: subprocess.run(command, check=True))
    return ROOT / "dist"


def package(ending):
    return max(packages().glob(f"tensorloupe*{ending}"), key=lambda path: path.stat().st_mtime)


def unpacked_archive(cpu, folder):
    shutil.unpack_archive(package(f"{cpu}.tar.gz"), folder / "archive")
    return next((folder / "archive").iterdir())


def passes(installed, *arguments):
    """Runs those tests on an installation."""
    command = [sys.executable, "-m", "pytest", "--numprocesses=2", *arguments]
    subprocess.run(command, env={**os.environ, "INSTALLED": str(installed)}, check=True)


def toolchain(target):
    return Path(subprocess.check_output([ROOT / "packaging" / "toolchain", target], text=True).strip())


def old_compiler(cpu):
    """Its programs need only glibc 2.28."""
    toolchain(cpu)
    tools = BUILD / "conda" / f"gcc-{cpu}" / "bin"
    return (
        str(tools / f"{cpu}-conda-linux-gnu-g++"),
        "-static-libstdc++",
        "-static-libgcc",
        "-pthread",
        "-Wl,--no-as-needed,-ldl",
    )


def debian_root(name, suite, included, *options):
    root = BUILD / "roots" / name
    wanted = [suite, f"--include={included}", *options]
    stamp = root / "complete"

    def make():
        shutil.rmtree(root, ignore_errors=True)
        # This machine's apt knows how to reach its mirror, and whether that is a snapshot.
        own = subprocess.check_output(
            ["apt-config", "dump", "Acquire::http", "Acquire::Check-Valid-Until"], text=True
        )
        settings = [f"--aptopt={line}" for line in own.splitlines()]
        subprocess.run(["mmdebstrap", "--quiet", *settings, *wanted, root, debian_mirror()], check=True)
        stamp.write_text(repr(wanted))

    return made_once(root, lambda: stamp.exists() and stamp.read_text() == repr(wanted), make)


def root_with_old_glibc(programs):
    """It has nothing else, but for a /bin with links to these `programs`."""
    root = BUILD / "roots" / "old"
    sysroot = conda_prefix("sysroot_linux-64=2.28") / "x86_64-conda-linux-gnu" / "sysroot"

    def make():
        shutil.copytree(sysroot, root, symlinks=True, dirs_exist_ok=True)
        (root / "bin").mkdir(exist_ok=True)
        for name, target in (("sh", "bash"), ("true", "true")):
            (root / "bin" / name).symlink_to(programs / target)
        (root / "complete").touch()

    return made_once(root, (root / "complete").exists, make)


def inside(root, command, *, shared=(), user=0, **variables):
    """The root sees /proc, /dev and the `shared` paths, and has its own /tmp, until the command ends."""
    steps = [
        'mkdir -p "$0/proc" "$0/dev" "$0/tmp"',
        'mount -t proc none "$0/proc"',
        'mount --rbind /dev "$0/dev"',
        'mount -t tmpfs none "$0/tmp"',
    ]
    for path in map(shlex.quote, map(str, shared)):
        steps += [f'mkdir -p "$0"{path}', f'mount --bind {path} "$0"{path}']
    settings = [f"{name}={value}" for name, value in variables.items()]
    enter = ["env", "-i", *settings, shutil.which("chroot"), f"--userspec=+{user}:+{user}"]
    steps.append(f'exec {shlex.join(enter)} "$0" "$@"')
    return [str(word) for word in ("unshare", "--mount", "sh", "-c", " && ".join(steps), root, *command)]


class ArmMachine:
    """A real kernel, so that ptrace, signals and exec are ARM's own. It has no network.

    Only Debian's unstable suite has llama.cpp.
    """

    PACKAGES = (
        "linux-image-arm64 busybox-static dash coreutils gdb lldb python3-torch libopenblas0-serial"
        " llama.cpp-tools"
    )
    MODULES = ("virtio_mmio", "netfs", "9pnet", "9pnet_virtio", "9p")
    TIMEOUT = 900

    def __init__(self, folder):
        """It sees `folder` and the checkout, under their own names."""
        root = debian_root("arm64", "sid", self.PACKAGES, "--variant=extract", "--architectures=arm64")
        self.child = pexpect.spawn(
            "qemu-system-aarch64",
            [
                *("-machine", "virt", "-cpu", "max,pauth-impdef=on,sve=off,sme=off", "-smp", "2", "-m", "4G"),
                *("-nographic", "-no-reboot", "-nic", "none", "-monitor", "none"),
                *(
                    "-kernel",
                    str(next(root.glob("usr/lib/modules/*/vmlinuz"))),
                    "-append",
                    "quiet loglevel=0 panic=-1",
                ),
                *("-initrd", str(self.first_files(root, folder))),
                *self.sharing("root", root, ",readonly=on"),
                *self.sharing("checkout", ROOT, ",readonly=on"),
                *self.sharing("folder", folder, ""),
            ],
            encoding="utf-8",
            codec_errors="replace",
            timeout=self.TIMEOUT,
        )
        self.folder = folder
        self.child.expect_exact("ready")
        assert not self.child.before.strip(), self.child.before

    @staticmethod
    def sharing(tag, path, options):
        fsdev = f"local,id={tag},path={path},security_model=none{options}"
        return "-fsdev", fsdev, "-device", f"virtio-9p-device,fsdev={tag},mount_tag={tag}"

    def first_files(self, root, folder):
        """The initial RAM disk. It stands in for the packages' scripts too, which cannot run here."""
        disk = folder / "disk"
        disk.mkdir()
        shutil.copy(root / "usr" / "bin" / "busybox", disk)
        for name in self.MODULES:
            shutil.copy(next(root.glob(f"usr/lib/modules/**/{name}.ko*")), disk / name)
        (disk / "init").write_text(f"""#!/busybox sh
            /busybox mkdir /applets && /busybox --install -s /applets && PATH=/applets
            for module in {" ".join(self.MODULES)}; do insmod /$module; done
            share() {{ mkdir -p "$2" && mount -t 9p -o trans=virtio,msize=512000$3 "$1" "$2"; }}
            mkdir -p /proc /sys /dev /tmp && mount -t proc none /proc && mount -t sysfs none /sys
            mount -t devtmpfs none /dev && mkdir /dev/pts /dev/shm && mount -t devpts none /dev/pts
            ln -s /proc/self/fd /dev/fd && ln -s fd/0 /dev/stdin
            share root /debian ,cache=loose && share checkout '{ROOT}' ,cache=loose
            share folder '{folder}' ,cache=mmap
            ln -s debian/usr debian/etc usr/bin usr/lib / && ip link set lo up && stty -echo && cd '{folder}'
            export PATH=/usr/bin HOME=/tmp LC_ALL=C.UTF-8 PYTHONPYCACHEPREFIX=/tmp/pyc
            export LD_LIBRARY_PATH=/usr/lib/aarch64-linux-gnu/openblas-serial
            echo ready
            while read -r _; do /bin/sh ./command </dev/null >output 2>&1; echo "status $?."; done
        """)
        (disk / "init").chmod(0o755)
        names = "\n".join(path.name for path in disk.iterdir()).encode()
        with (folder / "initrd").open("wb") as file:
            subprocess.run(["cpio", "--quiet", "-oHnewc"], input=names, stdout=file, cwd=disk, check=True)
        return folder / "initrd"

    def run(self, *command, status=0):
        """All that it prints."""
        (self.folder / "command").write_text(shlex.join(map(str, command)))
        self.child.sendline()
        self.child.expect(r"status (\d+)\.")
        said = (self.folder / "output").read_text()
        assert int(self.child.match[1]) == status, said
        return said


@contextlib.contextmanager
def arm_machine(folder):
    machine = ArmMachine(folder)
    with machine.child:
        yield machine
