from evomarker.cli.main import main

raise SystemExit(main())
