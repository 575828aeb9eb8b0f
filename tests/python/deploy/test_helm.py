"""deploy/helm/khop, whose pods are started and probed as a kubelet would, on two hosts."""

import json
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from containers import DEPLOY, ODD_NAME, TRAINING, assert_trained_through, confined, folder, tool
from support import ROOT, finish, first_line, khop, output, spawn
from test_hosts import PEER, Host

CHART = DEPLOY / "helm" / "khop"
VALUES = {
    "credentialsSecret": "secret",
    "graph": {"claim": "graphs", "path": ODD_NAME},
    "servers": {"image": "server", "stage": True, "metrics": True},
    "trainers": {
        "image": "trainer",
        "claim": "runs",
        "run": ODD_NAME,
        # Helm prints a large number as 1e+07 unless told otherwise.
        "args": [*TRAINING, "--max-steps", 10_000_000, "--lr", 0.02],
    },
}
HEALTH = "/grpc.health.v1.Health/Check"
SERVING = "0801"


@pytest.fixture(autouse=True)
def _values(_own_folder):
    Path("values.json").write_text(json.dumps(VALUES))


def render(*flags):
    """The chart's objects. A second chart turns their YAML into JSON."""
    manifests = tool("helm", "template", "demo", CHART, "--values", "values.json", *flags)
    templates = folder("reader/templates")
    Path("reader/Chart.yaml").write_text("{apiVersion: v2, name: reader, version: 1.0.0}")
    Path("reader/manifests").write_text(manifests)
    (templates / "all.yaml").write_text(
        '{{ range splitList "\\n---\\n" (.Files.Get "manifests") }}\n---\n'
        "{{ fromYaml . | toJson }}\n{{ end }}"
    )
    lines = tool("helm", "template", "./reader").splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")]


@dataclass
class Pod:
    name: str
    index: int
    host: Host
    template: dict

    @property
    def container(self):
        return self.template["spec"]["containers"][0]

    def matches(self, selector):
        return selector.items() <= self.template["metadata"]["labels"].items()

    def variables(self):
        fields = {
            "status.podIP": self.host.address,
            "metadata.labels['apps.kubernetes.io/pod-index']": self.index,
            "metadata.annotations['batch.kubernetes.io/job-completion-index']": self.index,
        }
        return {
            each["name"]: each.get("value") or fields[each["valueFrom"]["fieldRef"]["fieldPath"]]
            for each in self.container["env"]
        }

    def command(self):
        def expand(match):
            return "$" if match[0] == "$$" else str(self.variables().get(match[1], match[0]))

        words = self.container["command"] + self.container.get("args", [])
        return [re.sub(r"\$\$|\$\(([^)]*)\)", expand, word) for word in words]

    def volume(self, name):
        (volume,) = (each for each in self.template["spec"]["volumes"] if each["name"] == name)
        if claim := volume.get("persistentVolumeClaim"):
            return folder(claim["claimName"])
        own = folder(f"{self.name}/{name}")
        if secret := volume.get("secret"):
            source = Path(secret["secretName"])
            whole = [{"key": file.name, "path": file.name} for file in source.iterdir()]
            for item in secret.get("items", whole):
                shutil.copy(source / item["key"], own / item["path"])
        return own

    def start(self, start):
        mounts = [
            (self.volume(each["name"]), each["mountPath"], each.get("readOnly"))
            for each in self.container["volumeMounts"]
        ]
        return start(*confined(self.host, self.command(), mounts), env=self.variables())


def pods_of(objects, kind, hosts):
    ((name, spec),) = ((o["metadata"]["name"], o["spec"]) for o in objects if o["kind"] == kind)
    count = spec.get("replicas") or spec["completions"]
    return [Pod(f"{name}-{i}", i, hosts[i % 2], spec["template"]) for i in range(count)]


def names_in_dns(objects, pods):
    for service in (each for each in objects if each["kind"] == "Service"):
        name, spec = service["metadata"]["name"], service["spec"]
        for pod in (pod for pod in pods if pod.matches(spec["selector"])):
            if spec.get("clusterIP") != "None":
                yield name, pod.host.address
            elif pod.template["spec"].get("subdomain") == name:
                yield f"{pod.name}.{name}", pod.host.address


def test_the_pods_pass_their_probes_and_train_over_tls(hosts, generated, start):
    objects = render()
    (tracker,) = pods_of(objects, "Deployment", hosts)
    servers, trainers = (pods_of(objects, kind, hosts) for kind in ("StatefulSet", "Job"))
    names = dict(names_in_dns(objects, [tracker, *servers, *trainers]))
    for pod in trainers:
        pod.host.take_name(pod.name, names | {pod.name: pod.host.address})
    khop("credentials", "secret")
    shutil.copytree(generated, folder("graphs") / ODD_NAME)

    ranks = [pod.start(start) for pod in trainers]
    for pod in (*servers, tracker):
        first_line(pod.start(start))
        probes = [value for key, value in pod.container.items() if key.endswith("Probe")]
        (port,) = {probe["grpc"]["port"] for probe in probes}
        ask = hosts[1].command(*PEER, "call", f"{pod.host.address}:{port}", "nothing", HEALTH)
        assert json.loads(output(spawn(*ask))) == {HEALTH: ["OK", SERVING]}
    for rank in ranks:
        output(rank)
    assert_trained_through(
        hosts[1], "grpc://demo-tracker:7000", "secret", Path("runs", ODD_NAME), 2
    )
    assert not list(Path(trainers[0].name).rglob("server.*"))
    assert list(Path(servers[0].name, "stage").iterdir())

    port = servers[0].template["metadata"]["annotations"]["prometheus.io/port"]
    fetch = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read())"
    scrape = [sys.executable, "-c", fetch, f"http://{hosts[0].address}:{port}/metrics"]
    assert "khop_" in output(spawn(*hosts[1].command(*scrape), env={"no_proxy": "*"}))


def test_replicas_take_the_shards_in_turn():
    objects = render("--set", "servers.shards=3,servers.replicas=2,trainers.pods=0")
    assert "Job" not in [each["kind"] for each in objects]
    (folder("bin") / "khop").symlink_to(shutil.which("echo"))
    shards = []
    for pod in pods_of(objects, "StatefulSet", [Host("10.0.0.1", 0)] * 2):
        echo = spawn(*pod.command(), env=pod.variables() | {"PATH": "bin:/bin"})
        shards.append(output(echo).split()[1])
    assert shards == [f"--shard={shard}/3" for shard in (0, 1, 2, 0, 1, 2)]


@pytest.mark.parametrize(("own", "expected"), [("[]", "1800"), ('["--timeout=5"]', "5")])
def test_trainers_wait_for_servers_that_stage(own, expected):
    objects = render("--set-json", f"trainers.args={own}")
    trainer, _ = pods_of(objects, "Job", [Host("10.0.0.1", 0)] * 2)
    assert re.findall(r"--timeout=(\d+)", " ".join(trainer.command())) == [expected]


def test_the_chart_passes_helms_lint():
    tool("helm", "lint", "--strict", CHART, "--values", "values.json")


@pytest.mark.parametrize(
    ("release", "setting", "message"),
    [
        ("demo", "credentialsSecret=", "`khop credentials`"),
        ("demo", "servers.shards=0", "shards"),
        ("demo", "servers.shard=4", "shard"),
        ("demo", "graph.path=/graph", "path"),
        ("1.demo", "servers.shards=2", "the release's name"),
    ],
)
def test_a_wrong_value_is_named(release, setting, message):
    flags = ["--values", "values.json", "--set", setting]
    result = finish(spawn(ROOT / "dev", "tool", "helm", "template", release, CHART, *flags), 900)
    assert result.returncode == 1
    assert message in result.stderr
