from neuroevo.cli.commands import main

main()
