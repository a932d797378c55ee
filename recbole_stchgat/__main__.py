from recbole_stchgat.cli.main import main

raise SystemExit(main())
