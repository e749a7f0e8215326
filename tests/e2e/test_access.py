"""Roles, owners, quotas and the audit log."""

import contextlib
import json

import grpc
import pytest

from harness.puppet import HIT
from harness.secured import NOBODY, Secured, as_user

VIEWER, OPERATOR, MEMBER, GROUP = 2001, 2002, 2003, 3000

POLICY = f"""
[[access.grant]]
role = "admin"
certificates = ["admin"]
[[access.grant]]
role = "operator"
certificates = ["oper*"]
users = [{OPERATOR}]
groups = [{GROUP}]
[[access.grant]]
role = "operator"
certificates = ["limited"]
paths = ["PUPPET"]
[[access.grant]]
role = "viewer"
certificates = ["viewer"]
users = [{VIEWER}]
probes = ["hi?"]
recorders = ["shown"]
"""
CERTIFICATES = ["admin", "operator", "operator2", "limited", "viewer", "stranger"]


@pytest.fixture
def secure(host):
    with contextlib.ExitStack() as stack:
        def start(config=POLICY):
            secured = Secured(host, config.replace("PUPPET", str(host.puppet_path)), CERTIFICATES)
            secured.daemon.ctl.text("add-probe", "-x", host.puppet_path, HIT, "secret=say")
            return stack.enter_context(contextlib.closing(secured))
        yield start


def outcome(api, method, **request):
    """OK, or the status code and the message."""
    try:
        reply = api.call(method, **request)
        if isinstance(reply, grpc.Call):
            next(reply)
            reply.cancel()
        return "OK"
    except grpc.RpcError as error:
        return f"{error.code().name}: {error.details()}"


def audit(host):
    return [json.loads(line) for line in (host.folder / "daemon.state/audit.log").open()]


# Who gets an answer: a(dmin), o(perator), l(imited operator), v(iewer), s(elf: own_processes).
def table(host, own_pid, root_pid, snapshot):
    scope = {"file": str(host.puppet_path)}
    recorder = {"events_or_specs": ["r=hit n"], "scope": scope, "target": {"pids": [own_pid]}}
    return [
        ("GetStatus", {}, "aolvs"), ("ListProbes", {}, "aolvs"), ("ListStreams", {}, "aolvs"),
        ("ListEvents", {"globs": ["*"]}, "aolvs"),
        ("AddProbes", {"specs": ["NAME=hit n"], "scope": scope}, "aols"),
        ("AddProbes", {"specs": ["NAMEp=hit n"], "scope": scope, "persist": True}, "aol"),
        ("AddProbes", {"specs": ["malloc"], "scope": {"file": "libc"}, "dry_run": True}, "aos"),
        ("AddProbes", {"specs": ["secret=hit"], "scope": scope, "replace": True, "dry_run": True},
         "aols"),
        ("RemoveProbes", {"globs": ["NAME"]}, "aols"),
        ("Subscribe", {"events": ["hit"], "target": {"pids": [root_pid]}}, "aov"),
        ("Subscribe", {"events": ["secret"], "target": {"pids": [own_pid]}}, "ao"),
        ("Subscribe", {"events": ["syscalls:sys_enter_read"], "target": {"pids": [own_pid]}}, "ao"),
        ("Subscribe", recorder, "aols"),
        ("Subscribe", recorder | {"target": {"pids": [root_pid]}}, "aol"),
        ("Subscribe", {"recorder": "shown"}, "aov"), ("Subscribe", {"recorder": "hidden"}, "ao"),
        ("CancelStream", {"id": "ROOTS"}, "a"),
        ("ListFunctions", {"scope": scope, "glob": "hi*"}, "aols"),
        ("ListLines", {"scope": scope, "place": "hit"}, "aols"),
        ("ListVariables", {"scope": scope, "place": "hit"}, "aols"),
        ("ListFunctions", {"glob": "vfs_read"}, "ao"),
        ("AddRecorder", {"spec": {"name": "NAME", "subscription": recorder}}, "aol"),
        ("ListRecorders", {}, "aolv"),
        ("CreateSnapshot", {"recorder": "NAME"}, "aol"),
        ("CreateSnapshot", {"recorder": "shown"}, "ao"),
        ("ListSnapshots", {}, "aolv"),
        ("FetchSnapshot", {"id": snapshot["shown"]}, "aov"),
        ("FetchSnapshot", {"id": snapshot["hidden"]}, "ao"),
        ("RemoveSnapshots", {"globs": ["NAME-*"]}, "aol"),
        ("RemoveRecorders", {"globs": ["NAME"]}, "aol"),
        ("AddMetric", {"spec": {"name": "NAME", "subscription": recorder}}, "aol"),
        ("ListMetrics", {"values": True}, "aolv"),
        ("RemoveMetrics", {"globs": ["NAME"]}, "aol"),
        ("GetHealth", {}, "ao"),
        ("Reload", {}, "a"),
    ]


def test_every_call_as_every_kind_of_caller(host, secure, puppet):
    secured = secure("[access]\nown_processes = true" + POLICY)
    own = host.start_puppet(as_user(NOBODY))
    snapshot = {}
    for name in "shown", "hidden":
        secured.daemon.ctl.text("add-recorder", name, "-p", puppet.pid, "hit")
        snapshot[name] = secured.root.call("CreateSnapshot", recorder=name).snapshot.id
    rows = table(host, own.pid, puppet.pid, snapshot)
    assert {method for method, _, _ in rows} == set(secured.root.methods()), "a call has no row"

    callers = {"root": ("a", secured.root), "nobody": ("s", secured.local(NOBODY)),
               "user": ("o", secured.local(OPERATOR)),
               "member": ("o", secured.local(MEMBER, GROUP))}
    for name in "admin", "operator", "limited", "viewer":
        callers[name] = name[0], secured.remote(name)
    callers["stranger"] = "-", secured.remote("stranger")
    wrong = []
    for name, (kind, api) in callers.items():
        roots = secured.root.call("Subscribe", events=["hit"], target={"pids": [puppet.pid]})
        stream_id = next(roots).ready.stream_id
        for method, request, allowed in rows:
            text = json.dumps(request).replace("NAME", f"of_{name}")
            result = outcome(api, method, **json.loads(text.replace("ROOTS", str(stream_id))))
            refused = result.startswith(("PERMISSION_DENIED", "NOT_FOUND: no stream",
                                         "NOT_FOUND: no snapshot within"))
            if not (result == "OK" if kind in allowed else refused):
                wrong.append((name, method, request, result))
        roots.cancel()
    assert wrong == []


def test_a_local_user_without_a_role_gets_nothing(host, secure):
    secured = secure()
    api = secured.local(NOBODY)
    for method in secured.root.methods():
        assert outcome(api, method).startswith("PERMISSION_DENIED: user:nobody has no role"), method
    assert [probe.name for probe in secured.local(VIEWER).call("ListProbes").probes] == ["hit"]
    secured.reload("")
    assert "Permission denied" in secured.ctl(VIEWER).refused("status")


def test_only_owners_and_admins_change_a_probe(host, secure):
    secured = secure()
    mine, theirs = secured.remote("operator"), secured.remote("operator2")
    scope = {"file": str(host.puppet_path)}
    [added] = mine.call("AddProbes", specs=["mine=hit n"], scope=scope).probes
    assert added.probe.owner == "certificate:operator"
    theirs.call("AddProbes", specs=["mine=hit n", "theirs=say"], scope=scope)
    for method, request in (("RemoveProbes", {"globs": ["mine"]}),
                            ("AddProbes", {"specs": ["mine=say"], "replace": True, "scope": scope}),
                            ("AddProbes", {"specs": ["mine=hit n"], "ttl": "1s", "scope": scope})):
        assert "belongs to certificate:operator" in outcome(theirs, method, **request)
    assert theirs.call("RemoveProbes", globs=["*"]).names == ["theirs"]
    assert secured.remote("admin").call("RemoveProbes", globs=["mine"]).names == ["mine"]
    assert [(line["identity"], line["call"], line["result"], line.get("names"))
            for line in audit(host)][-4:] == [
        ("certificate:operator2", "AddProbes", "refused", None),
        ("certificate:operator2", "AddProbes", "refused", None),
        ("certificate:operator2", "RemoveProbes", "ok", ["theirs"]),
        ("certificate:admin", "RemoveProbes", "ok", ["mine"])]


def test_snapshots_stay_their_owner_s(host, secure, puppet):
    secured = secure()
    limited, other = secured.remote("limited"), secured.remote("operator")
    spec = {"name": "r", "subscription": {"events_or_specs": ["own=hit"], "scope": {
        "file": str(puppet.path)}, "target": {"pids": [puppet.pid]}}}
    limited.call("AddRecorder", spec=spec)
    snapshot = limited.call("CreateSnapshot", recorder="r").snapshot
    limited.call("RemoveRecorders", globs=["r"])
    assert "is taken" in outcome(other, "AddRecorder", spec=spec)
    assert "NOT_FOUND" in outcome(other, "RemoveSnapshots", globs=["*"])
    assert limited.call("RemoveSnapshots", globs=["*"]).ids == [snapshot.id]


def test_a_flood_of_calls_overflows_into_another_log(host, secure):
    secured = secure()
    api = secured.remote("admin")
    for _ in range(150):
        api.call("RemoveProbes", globs=["none"], if_exists=True)
    overflow = (host.folder / "daemon.state/audit-overflow.log").read_text().splitlines()
    kept = [line for line in audit(host) if line["identity"] == "certificate:admin"]
    assert len(kept) + len(overflow) == 150 and overflow
    secured.config.write_text("")
    assert secured.root.call("Reload").changed == ["setting access"]


def test_an_operator_is_kept_to_its_paths_and_units(host, secure):
    (host.folder / "app").mkdir()
    (host.folder / "app/link").symlink_to(host.puppet_path)
    secured = secure(f"""[[access.grant]]
        role = "operator"
        certificates = ["limited"]
        paths = ["{host.folder}/app/*"]
        units = ["app-*"]
        [[access.grant]]
        role = "viewer"
        certificates = ["limited"]
        probes = ["ow?"]""")
    api, inside = secured.remote("limited"), host.install(host.puppet_path, "app/program")
    for path in host.folder / "app/link", host.folder / "app/../puppet":
        assert "PERMISSION_DENIED" in outcome(api, "AddProbes", specs=["hit"],
                                              scope={"file": str(path)})
    api.call("AddProbes", specs=["own=hit n"], scope={"file": str(inside)})
    for target in {}, {"units": ["db"]}, {"units": ["*"]}, {"units": ["app-1"], "cgroups": ["/"]}:
        assert "OK" != outcome(api, "Subscribe", events=["own"], target=target | {"wait": True})
        assert "only the units app-*" in outcome(api, "Subscribe", events_or_specs=["hit"],
                                                 scope={"file": str(inside)}, target=target)
    assert "PERMISSION_DENIED" not in outcome(api, "Subscribe", events=["own"],
                                              target={"units": ["app-1"], "wait": True})


def test_withdrawing_a_right_ends_what_relied_on_it(host, secure, puppet):
    secured = secure()
    target = {"pids": [puppet.pid]}
    viewer, operator = secured.remote("viewer"), secured.remote("operator")
    streams = [api.subscribe(events=["hit"], target=target) for api in (viewer, operator)]
    kept = secured.remote("admin").subscribe(events=["hit"], target=target, count=1)
    operator.call("AddRecorder", spec={"name": "r", "subscription": {"events": ["hit"],
                                                                     "target": target}})
    policy = POLICY.replace("PUPPET", "/x")
    secured.reload(policy.replace('"hi?"', '"other"').replace('"oper*"', '"someone"'))
    puppet.do("hit", 1, 1)
    for stream in streams:
        summary = list(stream)[-1].summary
        assert (summary.end_reason, summary.delivered) == (8, 0)  # ACCESS_WITHDRAWN
    assert list(kept)[-1].summary.delivered == 1
    assert secured.root.call("ListRecorders").recorders[0].totals.delivered == 0
    assert sorted(line["call"] for line in audit(host) if line["result"] == "withdrawn") == [
        "AddRecorder", "Subscribe", "Subscribe"]


def test_a_refusal_names_the_quota(host, secure, puppet):
    secured = secure("""[[access.grant]]
        role = "operator"
        certificates = ["operator"]
        max_probes = 2
        max_streams = 2
        max_queue_size = "8MiB"
        max_budget = "30%"
        max_request_size = "4KiB"
        [[access.grant]]
        role = "viewer"
        certificates = ["viewer"]
        probes = ["*"]
        max_requests_per_second = 1""")
    api, scope = secured.remote("operator"), {"file": str(host.puppet_path)}
    small = {"events": ["hit"], "target": {"pids": [puppet.pid]}, "queue_bytes": 1 << 20}

    def passes(limit, method, api=api, **request):
        assert outcome(api, method, **request).startswith(
            f"RESOURCE_EXHAUSTED: that passes your quota: {limit} is")

    api.call("AddProbes", specs=["a=hit"], scope=scope)
    passes("max_probes", "AddProbes", specs=["b=hit", "c=hit"], scope=scope)
    passes("max_request_size", "ListProbes", globs=["x" * 5000])
    first = api.subscribe(**small, events_or_specs=["p=say"], scope=scope)
    passes("max_probes", "AddProbes", specs=["b=hit"], scope=scope)
    passes("max_queue_size", "Subscribe", **small | {"queue_bytes": 8 << 20})
    passes("max_budget", "Subscribe", **small, budget={"cpu_share": 0.25})
    passes("max_budget", "Subscribe", **small, budget={"unlimited": True})
    second = api.subscribe(**small, budget={"cpu_share": 0.2})
    passes("max_streams", "Subscribe", **small)
    passes("max_streams", "AddRecorder", spec={"name": "r", "subscription": small})
    first.cancel(), second.cancel()

    viewer = secured.remote("viewer")
    passes("max_budget", "Subscribe", viewer, **small, budget={"unlimited": True})
    assert "max_requests_per_second is 1" in str([outcome(viewer, "GetStatus") for _ in range(50)])


@pytest.mark.parametrize("text, words", [
    ('role = "viewer"\nusers = ["a"]', "a viewer needs"),
    ('role = "admin"\nusers = ["a"]\npaths = ["/x"]', "only for an operator"),
    ('role = "operator"\nusers = ["a"]\nprobes = ["x"]', "does not limit"),
    ('role = "operator"', "names no users"), ('role = "root"\nusers = ["a"]', "admin, operator"),
    ('role = "none"\nusers = ["a"]', "takes no other grant away")])
def test_a_grant_that_would_mislead_is_refused(secure, text, words):
    with pytest.raises(AssertionError, match=words):
        secure("[[access.grant]]\n" + text)
