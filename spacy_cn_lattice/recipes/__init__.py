"""The steps of project.yml. Each runs in the project's folder."""
