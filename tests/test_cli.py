"""The `morphovote` command's help, and the profile that it passes to Snakemake."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from morphovote.cli.main import main
from morphovote.workflow.target_names import TARGETS
from tests.factories import feature_tables
from tests.helpers import PROJECT_DIRECTORY


@pytest.mark.parametrize("arguments", [["--help"], ["-h"], ["train", "--cores", "2", "--help"]])
def test_run_help_lists_all_targets_on_one_screen(arguments, capsys):
    main(["run", *arguments])
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 24
    assert {"all", *TARGETS, "--configfile"} <= {line.split()[0] for line in lines if line}


@pytest.mark.parametrize("target", ["all", *TARGETS])
def test_target_used_as_command_suggests_run(target, capsys):
    with pytest.raises(SystemExit, match="2"):
        main([target, "--config", "results=my study"])
    assert f"morphovote run {target} --config 'results=my study'" in capsys.readouterr().err


@pytest.mark.parametrize("directory_name", ["default", "profiles/default"])
def test_profile_in_the_working_directory_is_not_used(directory_name, tmp_path):
    feature_tables.write_tables(tmp_path)
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(feature_tables.CONFIG))
    (tmp_path / directory_name).mkdir(parents=True)
    (tmp_path / directory_name / "config.yaml").write_text("unknown-option: true")
    executable = Path(sys.executable).with_name("morphovote")
    process = subprocess.run(
        [executable, "run", "primary", "--dry-run", "--configfile", "study.yaml"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stderr
    assert f"profile {PROJECT_DIRECTORY / 'profiles/default'} " in process.stderr
