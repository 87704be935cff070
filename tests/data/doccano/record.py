"""Pass batch.jsonl through doccano's own importer and exporter, into export.jsonl.

    python -m venv /tmp/doccano
    /tmp/doccano/bin/pip install doccano==1.8.4 'numpy<2' 'setuptools<80' 'marshmallow<4'
    /tmp/doccano/bin/python tests/data/doccano/record.py tests/data/doccano

No server is started. In between, one mark is deleted and one is added, as the editor would store
them. tests/corpus/test_doccano.py says what the batch holds.
"""

import os
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory


def start(home: str) -> None:
    import django
    from django.core.management import call_command

    sys.path += find_spec("backend").submodule_search_locations
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings.production"
    os.environ |= {"DATABASE_URL": f"sqlite:///{home}/db.sqlite3", "MEDIA_ROOT": f"{home}/media"}
    django.setup()
    call_command("migrate", verbosity=0)
    call_command("create_roles", verbosity=0)


def pass_through(batch: Path) -> bytes:
    from data_export.celery_tasks import export_dataset
    from data_import.celery_tasks import import_dataset
    from django.contrib.auth.models import User
    from django.core.files.base import ContentFile
    from django_drf_filepond.models import TemporaryUpload
    from django_drf_filepond.utils import _get_file_id
    from labels.models import Span
    from projects.models import SequenceLabelingProject

    user, kind = User.objects.create(username="admin"), "SequenceLabeling"
    project = SequenceLabelingProject.objects.create(
        project_type=kind, created_by=user, allow_overlapping=True
    )
    project.add_admin()
    file = ContentFile(batch.read_bytes(), batch.name)
    upload = TemporaryUpload.objects.create(
        upload_id=_get_file_id(), file_id="1", file=file, upload_name=batch.name, upload_type="F"
    )
    # The form's default encoding. "Auto" takes a short file with emoji for Turkish.
    result = import_dataset(
        user.id, project.id, "JSONL", [upload.upload_id], kind, encoding="utf_8"
    )
    if result["error"]:
        sys.exit(str(result))

    Span.objects.get(label__text="WRONG").delete()
    added = Span.objects.get(example__text__startswith="🍐")
    Span.objects.create(
        example=added.example, user=user, label=added.label, start_offset=7, end_offset=9
    )
    return zipfile.ZipFile(export_dataset(project.id, "JSONL")).read("admin.jsonl")


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        start(home)
        folder = Path(sys.argv[1])
        (folder / "export.jsonl").write_bytes(pass_through(folder / "batch.jsonl"))
