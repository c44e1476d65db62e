import importlib
import sys
from pathlib import Path

from samehand.errors import command_line


def test_only_the_home_folder_is_expanded_in_arguments(monkeypatch):
    module, given = importlib.import_module("samehand.cli.app"), []
    monkeypatch.setattr(module, "app", lambda words, prog_name: given.extend(words))
    monkeypatch.setattr(sys, "argv", ["samehand", "box[1]", "*", "~"])
    monkeypatch.setattr(sys, "platform", "win32")
    module.main()
    assert given == ["box[1]", "*", str(Path.home())]


def test_a_suggested_command_is_quoted_for_the_shell_in_use(monkeypatch):
    words = ["index", r"D:\old deeds"]
    for platform, quoted in ("linux", r"'D:\old deeds'"), ("win32", r'"D:\old deeds"'):
        monkeypatch.setattr(sys, "platform", platform)
        assert command_line(words) == f"samehand index {quoted}"
