"""Who reads which language, and what stays the same for everyone."""

import json
import os
import re
import subprocess
import sys

import pytest
from django.apps import apps
from django.template import Context, Template
from django.test import Client

import kappadesk
from calibration import replies, versions
from calibration.engine.driver import drive
from calibration.models import Run
from calibration.providers.completions import Completion
from calibration.providers.faults import Fault
from kappadesk.domain.messages import speaking
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN, Scale
from labeling import labels, queue
from labeling.models import Project, Role
from reports.verdicts.reporting import report_on
from server import demo
from tests import build
from tests.pages import Scene

CHINESE = re.compile("[\u4e00-\u9fff]+")
IN_CHINESE = {"Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}


def language_of(page):
    return re.search('<html lang="(.*?)"', page.text)[1]


@pytest.mark.parametrize(
    "asked", ["zh", "zh-CN", "zh-Hans", "zh-SG", "zh-Hans-CN", "fr,zh;q=0.5", "en-US,zh;q=0.5", "fr", ""]
)
def test_a_page_follows_the_browser(db, asked):
    page = Client().get("/sign-in/", headers={"Accept-Language": asked})
    assert ("<h1>登录</h1>" in page.text) == ("zh" in asked and "en" not in asked)
    assert "Accept-Language" in page["Vary"]


def test_a_choice_on_the_sign_in_page_is_kept_with_the_account_and_no_other(db):
    project, browser = build.project(), Client()
    for name in ("ann", "bob"):
        user = build.member(project, name).user
        user.set_password("a long password")
        user.save()

    def sign_in(client, name):
        client.post("/sign-in/", {"username": name, "password": "a long password"})
        return language_of(client.get("/account/"))

    assert browser.post("/language/", {"language": "zh-hans", "next": "/sign-in/?next=/"}).url == "/sign-in/?next=/"
    assert sign_in(browser, "ann") == sign_in(Client(), "ann") == "zh-hans"
    browser.post("/sign-out/")
    assert sign_in(browser, "bob") == "en-gb"
    assert browser.post("/language/", {"language": "en-gb", "next": "//outside.example/"}).url == "/"
    assert sign_in(Client(headers=IN_CHINESE), "bob") == "en-gb"


def test_large_numbers_are_grouped_by_thousands():
    with speaking("zh"):
        assert Template('{{ n|intcomma }} {{ n|floatformat:"0g" }}').render(Context({"n": 123456})) == "123,456 123,456"


def test_a_template_leaves_no_space_after_a_chinese_sentence_but_keeps_what_users_wrote(db):
    project = build.project("甲。 乙", cases=1)
    page = build.client(build.member(project, "admin")).get(f"{project.url}settings/", headers=IN_CHINESE)
    assert re.findall(r".。\s+.", page.text.replace("甲。 乙", "")) == [] and "甲。 乙" in page.text


def test_nothing_that_is_stored_cached_or_exported_takes_the_readers_language(db):
    with speaking("zh"):
        scene = Scene()
    stored = [row for model in apps.get_models() for row in model._default_manager.values_list()]
    assert CHINESE.findall(str(stored)) == []
    client, url = build.client(scene.people[Role.ADMIN]), scene.project.url
    for path in ("", "label/", "report/", "report/trend/", "judges/", "log/", "frozen/", "frozen/1/"):
        assert CHINESE.search(client.get(url + path, headers=IN_CHINESE).text)
        assert (path, CHINESE.findall(client.get(url + path).text)) == (path, [])
    as_json = f"{url}report/download/?format=json"
    assert client.get(as_json, headers=IN_CHINESE).json() == client.get(as_json).json()
    assert "结论" in client.get(f"{url}report/download/?format=markdown", headers=IN_CHINESE).text


@pytest.mark.parametrize(
    ("language", "first", "prompt"), [("zh-hans", "正常", "请像"), ("en-gb", "normal", "Read one")]
)
def test_presets_and_prompts_follow_the_project_and_not_the_reader(db, language, first, prompt):
    client = build.client(build.member(build.project(), "admin"))
    client.post("/new/", {"name": "New", "preset": "aml", "language": language}, headers=IN_CHINESE)
    criterion = Project.objects.get(slug="new").asked[0]
    assert criterion.labels[0] == first
    for reader in ("zh", "en"):
        with speaking(reader):
            version = versions.add_judge(criterion, reader, "admin", provider="deepseek", model="deepseek-v4-pro")
        assert version.prompt.startswith(prompt) and f"- {first}: " in version.prompt
        assert not version.edited and not versions.own_prompt(version)


def test_the_chinese_demo_reaches_its_verdict(db, monkeypatch):
    monkeypatch.setattr(demo, "_fill_support", lambda name: None)
    with speaking("zh"):
        demo.install()
    project = Project.objects.get(name="反洗钱演示")
    assert set(re.findall("[A-Za-z]+", str([case.shown(project.fields) for case in project.cases]))) == {"INV", "LED"}
    drive(Run.objects.get().pk)
    newcomer = build.member(project, "admin")
    for _ in range(50):
        case = queue.claim(newcomer).case
        labels.record(newcomer, case.key, case.truths["truth"][0])
    assert report_on(project.asked[0]).report.judges["rules"].verdict == "trustworthy"
    assert "资金流向图" in build.client(newcomer).get(f"{project.url}label/", headers=IN_CHINESE).text


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ('{"reason": "没有遗漏。", "label": "通过"}', "通过"),
        ("｛“reason”：“有错误。”，“label”：“不通过”｝", "不通过"),
        ("“不通过”", "不通过"),
        ("通过。", "通过"),
        ('{"label": "无法判断"}', UNKNOWN),
        ('{"label": "不适用"}', NOT_APPLICABLE),
        ('有人会判为不通过，我的答案：{"label": "通过", "reason": "完整"}', "通过"),
        ('结论并非 {"label": "通过"}', None),
        ('{"label": "通过"}\n再看一遍，应改为“不通过”。', None),
        ('{"label": "通过"}\n最终结论：不通过。', None),
    ],
)
def test_a_chinese_reply_is_read(reply, label):
    try:
        read = replies.read(Completion(reply), Scale(("通过", "不通过", NOT_APPLICABLE)), "").label
    except Fault:
        read = None
    assert read == label


@pytest.mark.once
def test_commands_and_python_follow_the_environment_or_an_option(tmp_path):
    file = tmp_path / "labels.csv"
    file.write_text("case_id,human,judge\n" + "".join(f"{n},{'ab'[n % 2]},{'ab'[n % 2]}\n" for n in range(80)))

    def assess(*options, format="text", **environment):
        environment = os.environ | {"KAPPADESK_LANGUAGE": "", "LANGUAGE": ""} | environment
        command = [sys.executable, "-m", "kappadesk", *options, "assess", file, "--format", format]
        return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", check=True).stdout

    assert "可信" in assess(LC_ALL="zh_CN.UTF-8")
    assert "trustworthy" in assess("--language", "en", KAPPADESK_LANGUAGE="zh")
    report = kappadesk.report(file, language="zh")
    assert all("可信" in shown for shown in (repr(report), report.render(), report._repr_html_()))
    assert json.loads(assess("--language", "zh", format="json")) == report.to_dict() == kappadesk.report(file).to_dict()
