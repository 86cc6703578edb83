"""The line of a log that a reason quotes."""

from harness.executor.log import excerpt, headline


def test_an_error_of_apt_is_found_where_its_two_streams_meet(tmp_path):
    log = tmp_path / "log"
    log.write_text("Reading state...\x1b[91mE: Unable to locate x\n\x1b[0m\nRemoving container\n")
    assert headline(excerpt(log)).endswith("E: Unable to locate x")
