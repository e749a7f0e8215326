"""The kernel's own values, from BTF and from DWARF."""

from values.hits import NULL, flatten

DD = ["dd", "if=sample", "of=/dev/null", "bs=7771", "count=1"]


def the_read(guest, *words):
    guest.shell("printf 12345 >sample")
    out = guest.start_daemon().ctl.json("trace", *words, "--filter", "count == 7771", "--", *DD)
    [event] = out.events
    return flatten(event)


def test_members_from_btf(guest):
    hit = the_read(guest, "vfs_read count size=file->f_inode->i_size at=*pos "
                          "short=file->f_path.dentry->d_iname:string "
                          "some=file->f_path.dentry->d_iname[1..3] "
                          "len=((struct dentry*)file->f_path.dentry)->d_name.len "
                          "lock=file->f_inode->i_flctx->flc_posix.next")
    assert hit == dict(count=7771, size=5, at=0, short="sample", some=list(b"amp"), len=6,
                       lock=NULL)


def test_a_result_has_its_type_from_btf(guest):
    out = guest.start_daemon().ctl.json(
        "trace", "do_faccessat%return path=filename:ustring r=$retval:errno",
        "--", "sh", "-c", "test -r /nowhere; test -r /etc")
    assert [event["fields"] for event in out.events][-2:] == [
        dict(path="/nowhere", r="ENOENT"), dict(path="/etc", r=0)]


def test_globals_from_dwarf(guest_6_1):
    hit = the_read(guest_6_1, "-k", guest_6_1.kernel.vmlinux,
                   "vfs_read count init_task.comm:string init_task.pid system_state "
                   "release=init_uts_ns.name.release:string jiffies jiffies_64 current_task")
    assert abs(hit.pop("jiffies_64") - hit["jiffies"]) < 1000 < hit.pop("jiffies")
    assert hit.pop("current_task") == "<unsupported>"  # each CPU has its own
    assert hit == dict(count=7771, comm="swapper/0", pid=0, system_state="SYSTEM_RUNNING",
                       release=guest_6_1.kernel.release)
