from motionlens.cli.main import main

main()
