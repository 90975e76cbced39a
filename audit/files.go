package audit

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
)

// File is one version of a file of a corpus. Its content hash stays out of the
// log along with its name, since it would confirm a guess at an erased file.
type File struct {
	Corpus string `json:"corpus"` // the corpus's id
	Source string `json:"source"`
	SHA256 string `json:"source_sha256"`
}

// ErrErased is what Resolve returns for an id that the table does not hold.
var ErrErased = errors.New("the file's name has been erased")

// fileKeys protect the table of files, so that the database holds no name in clear.
type fileKeys struct {
	lookup []byte
	seal   cipher.AEAD
}

func newFileKeys(key []byte) (fileKeys, error) {
	derived, err := hkdf.Key(sha256.New, key, nil, "sluice audit files", 64)
	if err != nil {
		return fileKeys{}, err
	}
	block, err := aes.NewCipher(derived[32:])
	if err != nil {
		return fileKeys{}, err
	}
	seal, err := cipher.NewGCMWithRandomNonce(block)
	return fileKeys{lookup: derived[:32], seal: seal}, err
}

func mac(key, message []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(message)
	return h.Sum(nil)
}

// fileID returns the id of f, and makes one if need be. It runs inside the
// record's transaction, so an id is never lost, and never reused once erased.
func (w *writer) fileID(f File) (Label, error) {
	name := mac(w.keys.lookup, []byte(f.Corpus+"\x00"+f.Source))
	content := mac(w.keys.lookup, append(name[:len(name):len(name)], f.SHA256...))
	var id string
	if err := w.findFile.QueryRow(name, content).Scan(&id); !errors.Is(err, sql.ErrNoRows) {
		return Label(id), err
	}
	var random [16]byte
	rand.Read(random[:])
	id = hex.EncodeToString(random[:])
	plain, err := json.Marshal(f)
	if err != nil {
		return "", err
	}
	_, err = w.addFile.Exec(name, content, id, w.keys.seal.Seal(nil, nil, plain, []byte(id)))
	return Label(id), err
}

// Resolve returns the file that a Source.ID stands for.
func (l *Log) Resolve(ctx context.Context, id Label) (File, error) {
	var sealed []byte
	err := l.db.QueryRowContext(ctx, "SELECT sealed FROM files WHERE id = ?", string(id)).Scan(&sealed)
	if errors.Is(err, sql.ErrNoRows) {
		return File{}, ErrErased
	} else if err != nil {
		return File{}, readError(err)
	}
	plain, err := l.writer.keys.seal.Open(nil, nil, sealed, []byte(id))
	if err != nil {
		return File{}, fmt.Errorf("the name of file %s was recorded under another master key, or has been altered", id)
	}
	var f File
	err = json.Unmarshal(plain, &f)
	return f, err
}
