import pytest

from benchmarks.scale_spark import local_spark


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    quick = {"spark.sql.codegen.wholeStage": "false", "spark.sql.session.timeZone": "Europe/Berlin"}
    with local_spark(tmp_path_factory.mktemp("spark"), quick) as session:
        yield session
