from sidecar.config.load import load_settings


def test_a_repository_can_raise_the_minimum_mode_but_not_lower_it(project, home):
    own = home / ".config/sidecar/config.toml"
    own.parent.mkdir(parents=True)
    own.write_text('[tasks]\nminimum_mode = "review"\n')
    for asked, in_force in (("approval", "APPROVAL"), ("AUTO", "REVIEW")):
        project.write("sidecar.toml", f'[tasks]\nminimum_mode = "{asked}"\n')
        assert load_settings(project.location, {}).settings.tasks.minimum_mode == in_force
