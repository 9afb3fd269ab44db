#include "store/database/record_files.h"

#include <absl/strings/numbers.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/write_batch.h>

#include <algorithm>
#include <array>
#include <bit>
#include <boost/crc.hpp>
#include <memory>
#include <numeric>
#include <optional>

#include "store/database/rocks.h"

namespace tuner {
namespace {

// Longer than any key of ours, but for a study's name.
constexpr size_t kLongestKeyEnd = 128;

using TableEntry = std::unique_ptr<rocksdb::Iterator>;

// Always a new iterator, since one that has met damage misreports the block before it.
TableEntry SeekIn(rocksdb::SstFileReader& table, const std::string& key) {
  TableEntry entry(table.NewIterator({}));
  entry->Seek(key);
  return entry;
}

// The first entry after the damaged block that follows `last`. Only a seek that aims past the block
// succeeds, so the least such aim is found byte by byte.
TableEntry SkipDamagedBlock(rocksdb::SstFileReader& table, const std::string& last) {
  std::string aim(last.size() + kLongestKeyEnd, '\xff');
  std::array<unsigned char, 256> bytes;
  std::iota(bytes.begin(), bytes.end(), 0);
  for (char& place : aim) {
    const auto falls_short = [&](unsigned char byte) {
      place = static_cast<char>(byte);
      return aim <= last || !SeekIn(table, aim)->status().ok();
    };
    place = static_cast<char>(*std::partition_point(bytes.begin(), bytes.end() - 1, falls_short));
  }
  return SeekIn(table, aim);
}

// A log is blocks of 32 KiB. A write is cut into fragments that cross no block's end. Each has a
// header: a masked CRC-32C of its type and content in 4 bytes, its length in 2, and its type.
struct Fragment {
  enum Type : char { kWhole = 1, kFirst, kMiddle, kLast };
  static constexpr size_t kBlockBytes = 32 << 10;
  static constexpr size_t kHeaderBytes = 7;

  static std::optional<Fragment> At(std::string_view log, size_t offset) {
    const std::string_view rest = log.substr(offset, kBlockBytes - offset % kBlockBytes);
    if (rest.size() < kHeaderBytes || rest[6] < kWhole || rest[6] > kLast) return std::nullopt;
    const size_t length = LittleEndian(rest.substr(4, 2));
    if (kHeaderBytes + length > rest.size()) return std::nullopt;
    boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc;
    crc.process_bytes(&rest[6], 1 + length);
    const uint32_t masked = std::rotr<uint32_t>(crc.checksum(), 15) + 0xa282ead8;
    if (masked != LittleEndian(rest.substr(0, 4))) return std::nullopt;
    return Fragment{static_cast<Type>(rest[6]), rest.substr(kHeaderBytes, length)};
  }

  Type type;
  std::string_view content;
};

class BatchReader : public rocksdb::WriteBatch::Handler {
 public:
  explicit BatchReader(const EntryVisitor& visit) : visit_(visit) {}

  void Put(const rocksdb::Slice& key, const rocksdb::Slice& value) override {
    visit_(key.ToStringView(), value.ToStringView());
  }

 private:
  const EntryVisitor& visit_;
};

}  // namespace

RecordFiles RecordFiles::In(const fs::path& records) {
  RecordFiles files;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(records, ignored)) {
    const std::string stem = file.stem();
    uint64_t number = 0;
    if (!absl::SimpleAtoi(stem.substr(stem.find('-') + 1), &number)) continue;
    if (file.extension() == ".sst") files.tables[number] = file;
    if (file.extension() == ".log") files.logs[number] = file;
    if (stem.starts_with("OPTIONS-") && !file.has_extension()) {
      files.options = std::max(files.options, number);
    }
  }
  return files;
}

bool ReadTable(const fs::path& table, const EntryVisitor& visit) {
  rocksdb::SstFileReader reader(RocksOptions());
  if (!reader.Open(table).ok()) return false;
  TableEntry entry = SeekIn(reader, "");
  bool whole = true;
  std::string last;
  do {
    for (; entry->Valid(); entry->Next()) {
      last = entry->key().ToString();
      visit(last, entry->value().ToStringView());
    }
    if (entry->status().ok()) break;
    whole = false;
    entry = SkipDamagedBlock(reader, last);
  } while (entry->Valid());
  return whole;
}

bool ReadWriteAheadLog(const fs::path& log, const EntryVisitor& visit) {
  const absl::StatusOr<std::string> bytes = ReadFile(log);
  if (!bytes.ok()) return false;
  BatchReader reader(visit);
  bool whole = true;
  bool skipping = false;
  std::optional<std::string> write;
  for (size_t offset = 0; offset < bytes->size();) {
    const std::optional<Fragment> fragment = Fragment::At(*bytes, offset);
    if (!fragment) {
      // The end of a block is padded if no header fits there.
      skipping |= Fragment::kBlockBytes - offset % Fragment::kBlockBytes >= Fragment::kHeaderBytes;
      ++offset;
      continue;
    }
    offset += Fragment::kHeaderBytes + fragment->content.size();
    if (std::exchange(skipping, false)) {
      whole = false;
      write.reset();
    }
    if (fragment->type == Fragment::kWhole || fragment->type == Fragment::kFirst) write.emplace();
    if (!write) continue;
    *write += fragment->content;
    if (fragment->type == Fragment::kFirst || fragment->type == Fragment::kMiddle) continue;
    whole &= rocksdb::WriteBatch(*std::exchange(write, std::nullopt)).Iterate(&reader).ok();
  }
  return whole;
}

}  // namespace tuner
