import mne
import numpy as np
import pytest

from featlift import InputError
from featlift.io.signals.folders import read_signals, recording_files
from featlift.io.tables.request import Request
from featlift.io.training_data import read_training_data
from featlift.signals.inputs import as_signals


def record(path, channels, sfreq=100):
    """Each channel holds the code of its own name."""
    path.parent.mkdir(exist_ok=True)
    X = np.zeros((4, len(channels), 50)) + [[ord(name)] for name in channels]
    np.savez(path, X=X, y=["rest", "move"] * 2, channels=list(channels), sfreq=sfreq)


def test_recordings_join_on_their_shared_channels_and_are_grouped_by_subject(tmp_path):
    record(tmp_path / "sub-01" / "run-1.npz", "ABC")
    record(tmp_path / "sub-01" / "run-2.npz", "CA")
    record(tmp_path / "sub-02_run-1.npz", "DCBA")
    (tmp_path / "notes.txt").touch()
    X, y, groups, *_ = read_training_data(tmp_path, Request()).rows
    assert X.layout.channels == ("A", "C")
    assert X.values[:, :, 0].tolist() == [[ord("A"), ord("C")]] * 12
    assert (list(y), list(groups)) == (["rest", "move"] * 6, ["sub-01"] * 8 + ["sub-02"] * 4)
    assert len(set(read_training_data(tmp_path, Request(groups="file")).rows.groups)) == 3


def test_an_empty_folder_and_a_recording_at_another_rate_are_named(tmp_path):
    with pytest.raises(InputError, match="holds no"):
        read_training_data(tmp_path, Request())
    record(tmp_path / "a.npz", "AB")
    record(tmp_path / "b.npz", "AB", sfreq=250)
    with pytest.raises(InputError, match=r"b\.npz is unlike a\.npz.*resample"):
        read_training_data(tmp_path, Request())


@pytest.mark.parametrize("naming", ["bids", "neuromag"])
def test_epochs_that_were_saved_in_parts_are_read_once(tmp_path, naming):
    data = np.random.default_rng(0).normal(size=(60, 8, 1000))
    epochs = mne.EpochsArray(data, mne.create_info(8, 100.0, "eeg"), verbose="error")
    epochs.save(tmp_path / "sub-01_epo.fif", split_size="1.5MB", split_naming=naming, verbose="error")
    assert len(list(tmp_path.iterdir())) > 2
    assert len(recording_files(tmp_path.iterdir())) == 1
    np.testing.assert_allclose(read_signals(tmp_path).signals.values, data, rtol=1e-6)


def test_a_pending_projection_is_treated_alike_in_a_file_and_in_memory(tmp_path):
    data = np.random.default_rng(0).normal(size=(4, 3, 10))
    epochs = mne.EpochsArray(data, mne.create_info(3, 100.0, "eeg"), verbose="error")
    epochs.set_eeg_reference(projection=True, verbose="error").save(tmp_path / "a-epo.fif", verbose="error")
    np.testing.assert_allclose(read_signals(tmp_path).signals.values, as_signals(epochs).values, rtol=1e-6)
