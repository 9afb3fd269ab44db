#include "store/database/cut_table.h"

#include <google/protobuf/io/coded_stream.h>
#include <lz4.h>
#include <xxhash.h>

#include <memory>
#include <optional>
#include <vector>

#include "store/database/rocks.h"

namespace tuner {
namespace {

using google::protobuf::io::CodedInputStream;
using BlockEntries = std::vector<std::pair<std::string, std::string>>;

// After each block come its compression in one byte, and in four a checksum of both.
constexpr size_t kTrailerBytes = 5;
constexpr uint32_t kCompressionFactor = 0x6b9083d9;

// Of the block that `bytes` start with. Only the checksum tells where it ends.
std::optional<size_t> BlockSize(std::string_view bytes) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash(XXH3_createState(),
                                                                      XXH3_freeState);
  XXH3_64bits_reset(hash.get());
  size_t hashed = 0;
  for (size_t size = 1; size + kTrailerBytes <= bytes.size(); ++size) {
    const auto compression = static_cast<uint8_t>(bytes[size]);
    if (compression != rocksdb::kNoCompression && compression != rocksdb::kLZ4Compression) continue;
    XXH3_64bits_update(hash.get(), &bytes[hashed], size - hashed);
    hashed = size;
    const uint32_t checksum = XXH3_64bits_digest(hash.get()) ^ (compression * kCompressionFactor);
    if (checksum == LittleEndian(bytes.substr(size + 1, 4))) return size;
  }
  return std::nullopt;
}

// Empty if it is not LZ4 after its unpacked size.
std::string Unpacked(std::string_view block) {
  CodedInputStream input(reinterpret_cast<const uint8_t*>(block.data()), block.size());
  int size = 0;
  if (!input.ReadVarintSizeAsInt(&size)) return "";
  block.remove_prefix(input.CurrentPosition());
  std::string bytes(size, '\0');
  return LZ4_decompress_safe(block.data(), bytes.data(), block.size(), size) == size ? bytes : "";
}

// An entry is three sizes, the end of its key that it does not share with the one before, and its
// value. Offsets of 4 bytes and their count follow the entries. Nothing for a block of the index.
std::optional<BlockEntries> EntriesOf(std::string_view block) {
  // A key ends in its kind and a sequence number.
  constexpr size_t kKeyTagBytes = 8;
  constexpr char kPut = 1;
  if (block.size() < 4) return std::nullopt;
  const size_t tail = 4 * (LittleEndian(block.substr(block.size() - 4)) + 1);
  if (tail > block.size()) return std::nullopt;
  CodedInputStream input(reinterpret_cast<const uint8_t*>(block.data()), block.size() - tail);
  BlockEntries entries;
  std::string key;
  while (!input.ExpectAtEnd()) {
    int shared = 0;
    int own = 0;
    int value_size = 0;
    std::string key_end;
    std::string value;
    if (!input.ReadVarintSizeAsInt(&shared) || !input.ReadVarintSizeAsInt(&own) ||
        !input.ReadVarintSizeAsInt(&value_size) || !input.ReadString(&key_end, own) ||
        !input.ReadString(&value, value_size) || shared > std::ssize(key)) {
      return std::nullopt;
    }
    key.resize(shared);
    key += key_end;
    if (key.size() <= kKeyTagBytes || key.back() != 0) return std::nullopt;
    const size_t tag = key.size() - kKeyTagBytes;
    if (key[tag] == kPut) entries.emplace_back(key.substr(0, tag), std::move(value));
  }
  return entries;
}

}  // namespace

void ReadTableFromStart(const fs::path& table, const EntryVisitor& visit) {
  const std::string bytes = ReadFile(table).value_or("");
  std::string_view rest = bytes;
  while (const std::optional<size_t> size = BlockSize(rest)) {
    const std::string_view block = rest.substr(0, *size);
    const std::optional<BlockEntries> entries =
        rest[*size] == rocksdb::kNoCompression ? EntriesOf(block) : EntriesOf(Unpacked(block));
    if (!entries) return;
    for (const auto& [key, value] : *entries) visit(key, value);
    rest.remove_prefix(*size + kTrailerBytes);
  }
}

}  // namespace tuner
