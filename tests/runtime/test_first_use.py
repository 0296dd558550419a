def test_threads_may_enter_one_package_by_different_doors(run_program, tmp_path):
    (tmp_path / "house").mkdir()
    (tmp_path / "house/__init__.py").write_text("from house.room import number")
    (tmp_path / "house/room.py").write_text("number = 1")
    (tmp_path / "visitor.py").write_text("from house.room import number")
    run_program("""
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor
        from engine._runtime import lazy
        halfway, overtaken = threading.Event(), threading.Event()

        class Pause:
            def find_spec(self, name, path, target):
                if name == "house":
                    overtaken.set()

        def pause(event, arguments):
            # The first thread has locked house.room, and is about to import house.
            if event == "import" and arguments[0] == "house" and not halfway.is_set():
                halfway.set()
                overtaken.wait(0.3)  # which ends early only if the second thread gets in

        sys.addaudithook(pause)
        sys.meta_path.insert(0, Pause())
        with ThreadPoolExecutor(1) as pool:
            first = pool.submit(lazy.load, "visitor")
            halfway.wait()
            assert lazy.load("house").number == first.result().number == 1
    """)


def test_an_import_that_was_interrupted_can_be_made_again(run_program):
    run_program("""
        import sys, engine

        def interrupt(frame, event, argument):
            if event == "return" and frame.f_code.co_name == "declare":
                raise KeyboardInterrupt

        sys.setprofile(interrupt)
        try:
            engine.nd
        except KeyboardInterrupt:
            assert (engine.nd.ones(1) + 1).asscalar() == 2
        else:
            raise AssertionError("no operator was declared")
    """)
