def pytest_addoption(parser):
    parser.addoption(
        "--rewrite-outputs",
        action="store_true",
        help="Replace the manual's output blocks by what the samples print now.",
    )
